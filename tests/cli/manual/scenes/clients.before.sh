# shellcheck shell=bash
dmoprf server init --dir server --disposable
start_server
dmoprf server invite --dir server --tenant shop > /dev/null
key_id=$(dmoprf server keys --dir server | awk 'NR == 2 { print $6 }')
expected=$(echo x | dmoprf server eval --dir server --tenant shop --tag alice)
dmoprf server rotate --dir server
