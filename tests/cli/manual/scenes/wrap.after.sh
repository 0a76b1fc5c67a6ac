# shellcheck shell=bash
grep -q '^dry run: wrapping column 2, below the header on line 1$' "$output"
grep -q '^ *2  bcrypt$' "$output"
# Each of the page's two checks printed a record.
test "$(grep -c '^[$]dmoprf[$]v=3' "$output")" = 2
for table in hardened.csv hardened-beside.csv; do
    record=$(grep '^bob,' "$table" | cut -d '"' -f 2)
    echo 'battery staple' | dmoprf password verify --dir client "$record"
done
