# shellcheck shell=bash
grep -Eq '^1 +verify-only .* done +shop ' "$output"
grep -Eq '^2 +active .* done +shop ' "$output"
dmoprf server keys --dir server | grep -E '^1 +destroyed '
dmoprf client keys --dir client | grep ' retired '
