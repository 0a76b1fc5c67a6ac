# shellcheck shell=bash
grep -qf new-secret server/server.json
dmoprf server clients --dir server | grep ' revoked '
dmoprf server backup --dir server second.backup
start_server
dmoprf server invite --dir server --tenant shop | dmoprf client init --dir client --invite -
echo pw | dmoprf password verify --dir client "$record"
