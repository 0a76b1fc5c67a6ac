# shellcheck shell=bash
grep -q 'One query, both ways  *157,767 B' "$output"
grep -q 'An evaluation, honest client  *2^-205.7 ' "$output"
grep -q 'Weakest secret  *132.4 bits' "$output"
grep -q 'LaBRADOR  *41.42 KiB  *\[1,2,3\]' "$output"
grep -q '"evaluations": 65536' "$output"
grep -q '^WARNING: A forged proof passes with probability up to 2^-102.3 ' "$output"
grep -q '^request_dimension = 528$' mine.toml
test "$(grep -c 'LWE.estimate(' check.py)" = 5
grep -qx 'queries,proof.total_bytes,soundness.total_log2,warnings' "$output"
grep -q '^38,34184,-122.89,"A forged proof passes' "$output"
grep -qx '40,35352,-128.7,' "$output"
grep -qx '42,36520,-129.51,' "$output"
test "$(grep -c '^[0-9]' sweep.csv)" = 13
grep -q '<svg' sweep.svg
