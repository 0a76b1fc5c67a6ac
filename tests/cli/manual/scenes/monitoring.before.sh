# shellcheck shell=bash
dmoprf server init --dir server
start_server
