# shellcheck shell=bash disable=SC2154
grep -q '^wrote rewrapped.csv: 2 rewrapped, 0 already there, 0 still need an old key, ' "$output"
moved=$(grep '^alice,' rewrapped.csv | cut -d '"' -f 2)
test "${#moved}" = "${#record}"
# A test cannot wait for the key to fall idle.
dmoprf server retire --dir server 1 --force
dmoprf server destroy --dir server 1 --yes --force
echo 'correct horse' | dmoprf password verify --dir client "$moved"
status=0
echo 'correct horse' | dmoprf password verify --dir client "$record" || status=$?
test "$status" = 4
