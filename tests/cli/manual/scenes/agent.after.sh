# shellcheck shell=bash
grep -qF '{"replacement":null,"replacement_error":null,"sent_receipt":false}' "$output"
echo 'correct horse' | dmoprf password verify --dir client "$record"
test -s client/agent-secret
grep -qF '"assurance":"first_use"' "$output"
