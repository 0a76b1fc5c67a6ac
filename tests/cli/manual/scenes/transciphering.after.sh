# shellcheck shell=bash
grep -qx 'attack at dawn' "$output"
test "$(wc -c < notes.enc)" -eq $((15 + 96))
test "$(wc -c < notes.tfhe)" -eq $((15 * 2 * 8196 + 96))
test -n "$(find keys/secret.key -perm 600)"
dmoprf transcipher decrypt --dir keys notes.enc - | cmp - notes.txt
grep -qx 'ATTACK AT DAWN' "$output"
test "$(wc -c < upper.tfhe)" -eq $((15 * 2 * 8196 + 96))
