# shellcheck shell=bash
dmoprf server clients --dir server > clients.txt
[ "$(grep -c ' revoked ' clients.txt) $(grep -c ' ready ' clients.txt)" = '1 1' ]
[ "$(echo x | dmoprf client eval --dir client --tag alice)" = "$expected" ]
