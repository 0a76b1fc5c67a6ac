# shellcheck shell=bash
grep -Eq '^1 +active .* shop +3a4ac1eaa7bcabb1 ' "$output"
grep -q '"version": 2' server/server.json
dmoprf server init --dir restored --restore before-upgrade.backup
grep -q 'the store is upgraded' "$output"
grep -q 'trusts the rows that it found' "$output"
