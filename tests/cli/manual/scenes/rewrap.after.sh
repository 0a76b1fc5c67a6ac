# shellcheck shell=bash disable=SC2154
grep -q '^users.password: 2 rewrapped, ' "$output"
moved=$(sqlite3 site.db 'SELECT password FROM users WHERE id = 1')
test "${#moved}" = "${#record}"
# A test cannot wait for the key to fall idle.
dmoprf server retire --dir server 1 --force
dmoprf server destroy --dir server 1 --yes --force
echo 'correct horse' | dmoprf password verify --dir client "$moved"
status=0
echo 'correct horse' | dmoprf password verify --dir client "$record" || status=$?
test "$status" = 4
