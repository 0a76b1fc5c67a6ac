# shellcheck shell=bash
grep -q 'rate' ~/.local/share/man/man1/dmoprf-server-run.1
# shellcheck source=/dev/null
source ~/.local/share/bash-completion/completions/dmoprf
complete -p dmoprf
