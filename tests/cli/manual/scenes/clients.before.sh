# shellcheck shell=bash
# The page's second invitation is for a client that was revoked.
dmoprf() {
    if [ "$2" = invite ] && [ -e client/client.json ]; then
        command dmoprf server revoke --dir server --tenant shop >&2
    fi
    command dmoprf "$@"
}

dmoprf server init --dir server --disposable
start_server
dmoprf server invite --dir server --tenant shop > /dev/null
key_id=$(dmoprf server keys --dir server | awk 'NR == 2 { print $6 }')
expected=$(echo x | dmoprf server eval --dir server --tenant shop --tag alice)
dmoprf server rotate --dir server
