# shellcheck shell=bash disable=SC2154
grep -qx "$(echo 2580 | dmoprf server eval --dir server --tenant shop --tag pins)" "$output"
grep -rqx "$public_key" client/public-keys
[ "$(sed -n 2p pseudonyms.txt)" = "$(echo bob@example.com | dmoprf server eval --dir server --tenant shop --tag addresses)" ]
grep -qx "$(echo 'a secret' | dmoprf server eval --dir server --tenant shop --tag alice)" "$output"
[ "$(cat client/checkpoints/* | wc -c)" -eq 2152 ]
