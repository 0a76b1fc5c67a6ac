# shellcheck shell=bash
export DMOPRF_RATE=1/h
start_site
record=$(echo pw | dmoprf password hash --dir client)
echo x | dmoprf client eval --dir client --tag alice
status=0
echo x | dmoprf client eval --dir client --tag alice || status=$?
[ "$status" = 3 ]
