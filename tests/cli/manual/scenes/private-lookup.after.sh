# shellcheck shell=bash disable=SC2154
[ "$(grep -E '^(not )?listed$' "$output" | tr '\n' ,)" = 'listed,not listed,' ]
dmoprf server rate --dir server | grep '^breaches  *100000/h'

# A list under another public key, or one that is cut, gives no answer.
other=$(dmoprf server public-key --dir server --tenant breaches --tag other)
sed "2s/.*/$other/" list.txt > other.txt
head -c -9 list.txt > cut.txt
for list in other.txt cut.txt; do
    if echo hunter2 | cargo run --release --example private_lookup -- checker "$list"; then exit 1; fi
done
