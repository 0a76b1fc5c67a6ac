# shellcheck shell=bash
dmoprf server init --dir server --disposable
start_server
dmoprf server invite --dir server --tenant shop > invitation.txt
