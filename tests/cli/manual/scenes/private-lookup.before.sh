# shellcheck shell=bash
# `cargo test` has built the example already.
cargo() {
    [ "$1 $2 $3 $5" = 'run --release --example --' ]
    "$(dirname "$(command -v dmoprf)")/examples/$4" "${@:6}"
}

start_site
printf '123456\r\nhunter2\r\nletmein\r\n' > breached.txt
