# shellcheck shell=bash
# What one replica writes, the other serves.
start_server
dmoprf server invite --dir replica --tenant shop | dmoprf client init --dir client --server "$url" --invite -
expected=$(echo x | dmoprf server eval --dir replica --tenant shop --tag alice)
[ "$(echo x | dmoprf client eval --dir client --tag alice)" = "$expected" ]
