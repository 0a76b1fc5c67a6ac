# shellcheck shell=bash
start_site
client_id=$(dmoprf server clients --dir server | awk 'NR == 2 { print substr($1, 1, 8) }')
