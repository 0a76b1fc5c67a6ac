# shellcheck shell=bash
grep -q "^$client_id.* ready " "$output"
dmoprf server clients --dir server | grep ' revoked .* web-1$'
status=0
dmoprf client keys --dir client || status=$?
[ "$status" = 4 ]
