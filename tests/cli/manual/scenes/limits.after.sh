# shellcheck shell=bash
dmoprf server clients --dir server | grep ' 2000000/h .* bulk$'
echo pw | dmoprf password verify --dir client "$record"
echo x | dmoprf client eval --dir bulk --tag alice
