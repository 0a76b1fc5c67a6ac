# shellcheck shell=bash
start_site
record=$(echo pw | dmoprf password hash --dir client)
stop_server
