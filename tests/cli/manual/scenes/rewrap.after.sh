# shellcheck shell=bash
layered=$(grep '^alice,' rewrapped.csv | cut -d '"' -f 2)
test "${#layered}" = $((${#record} + 20))
# A login replaces it with a record of one layer, which outlives the old key.
replacement=$(echo 'correct horse' | dmoprf password verify --dir client "$layered")
dmoprf server retire --dir server 1 --force
echo 'correct horse' | dmoprf password verify --dir client "$replacement"
status=0
echo 'correct horse' | dmoprf password verify --dir client "$layered" || status=$?
test "$status" = 4
