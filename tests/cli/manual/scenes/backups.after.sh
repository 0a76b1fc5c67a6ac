# shellcheck shell=bash
grep -qx 'Key 1 is now active.' "$output"
age -d -i identity.txt "$draft.age" | dmoprf server init --dir restored --restore -
evaluate() { echo x | dmoprf server eval --dir "$1" --tenant shop --tag alice; }
expected=$(evaluate server)
[ "$(evaluate restored)" = "$expected" ]
