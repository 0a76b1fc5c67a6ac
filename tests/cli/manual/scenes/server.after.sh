# shellcheck shell=bash
grep -q '^the password matches$' "$output"
[[ $record == \$dmoprf\$v=3\$* ]]
# The two evaluations printed the same digits.
[ "$(grep -Ex '[0-9a-f]{64}' "$output" | uniq -c | awk '{ print $1 }')" = 2 ]
status=0
echo wrong | dmoprf password verify --dir client "$record" || status=$?
[ "$status" = 1 ]
