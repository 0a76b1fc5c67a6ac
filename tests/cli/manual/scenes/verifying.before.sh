# shellcheck shell=bash
start_site
printf 'ann@example.com\r\nbob@example.com\r\n' > addresses.txt
