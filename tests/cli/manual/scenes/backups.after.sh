# shellcheck shell=bash
grep -Eq '^1 +active ' "$output"
age -d -i identity.txt latest.age | dmoprf server init --dir restored --restore -
evaluate() { echo x | dmoprf server eval --dir "$1" --tenant shop --tag alice; }
expected=$(evaluate server)
[ "$(evaluate restored)" = "$expected" ]
