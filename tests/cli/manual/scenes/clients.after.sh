# shellcheck shell=bash
grep -q ' ready .* web-1$' "$output"
dmoprf server clients --dir server > clients.txt
grep ' revoked .* web-1$' clients.txt
[ "$(grep -c ' revoked ' clients.txt) $(grep -c ' ready ' clients.txt)" = '1 1' ]
[ "$(echo x | dmoprf client eval --dir client --tag alice)" = "$expected" ]
