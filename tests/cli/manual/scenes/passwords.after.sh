# shellcheck shell=bash
grep -q '^the password matches' "$output"
test "${#record}" = 112
# The replacement has the new costs, so it needs no other.
again=$(echo 'correct horse' | dmoprf password verify --dir client --passes 3 "$replacement")
test -z "$again"
