# shellcheck shell=bash
grep -q '^ *1  bcrypt$' "$output"
grep -q '^users.password: 1 wrapped, ' "$output"
# Each of the page's two checks printed a record.
test "$(grep -c '^[$]dmoprf[$]v=3' "$output")" = 2
for account in 'bob,battery staple' 'cy,troubadour'; do
    record=$(grep "^${account%,*}," hardened.csv | cut -d '"' -f 2)
    echo "${account#*,}" | dmoprf password verify --dir client "$record"
done
