# shellcheck shell=bash
expected=$(echo 'a secret' | dmoprf server eval --dir server --tenant shop --tag alice)
grep -qx "$expected" "$output"
