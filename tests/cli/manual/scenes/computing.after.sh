# shellcheck shell=bash
grep -qx DAWN "$output"
test "$(wc -c < upper.tfhe)" -eq $((5 * 2 * 8196 + 96))
