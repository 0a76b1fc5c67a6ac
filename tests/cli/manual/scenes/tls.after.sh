# shellcheck shell=bash
grep -q '^listening on https://' "$output"
echo x | dmoprf client eval --dir client --tag alice
