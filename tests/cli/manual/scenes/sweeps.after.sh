# shellcheck shell=bash
grep -qx 'queries,proof.total_bytes,soundness.total_log2,warnings' "$output"
grep -q '^38,34184,-122.89,"A forged proof passes' "$output"
grep -qx '40,35352,-128.7,' "$output"
grep -qx '42,36520,-129.51,' "$output"
test "$(grep -c '^[0-9]' sweep.csv)" = 13
grep -q '<svg' sweep.svg
