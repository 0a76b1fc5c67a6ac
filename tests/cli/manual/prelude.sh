# shellcheck shell=bash disable=SC2154
# Runs before every script: what scenes may call, and what the test needs to hear.
# The test sets $repo, $output, $test_notes and DMOPRF_LISTEN. Nothing here needs more than bash.
url=http://$DMOPRF_LISTEN

start_server() {
    dmoprf server run --dir server &
    server_pid=$!
    until is_healthy 2>/dev/null; do
        kill -0 "$server_pid" || return
        sleep 0.05
    done
}

is_healthy() {
    local status
    {
        printf 'GET /health HTTP/1.1\r\nhost: %s\r\nconnection: close\r\n\r\n' "$DMOPRF_LISTEN" >&3
        read -r _ status _ <&3
        while read -r _ <&3; do :; done
    } 3<>"/dev/tcp/${DMOPRF_LISTEN%:*}/${DMOPRF_LISTEN#*:}" && [ "$status" = 200 ]
}

stop_server() {
    kill "$server_pid"
    wait "$server_pid"
}

start_site() {
    dmoprf server init --dir server
    dmoprf server backup --dir server "$test_notes/first.backup"
    start_server
    dmoprf server invite --dir server --tenant shop |
        dmoprf client init --dir client --server "$url" --invite -
}

# The test makes a database for each place that names this function, and drops it afterwards.
new_database() {
    local database
    read -r database <&19 && echo "$database"
}
exec 19<>"$test_notes/databases"

# bash calls this for a program that is not installed.
command_not_found_handle() {
    echo "$1" >>"$test_notes/missing"
    return 127
}

# `grep -q` and the like fail in silence.
set -o errtrace
trap 'echo "$BASH_COMMAND" >"$test_notes/failed"' ERR
