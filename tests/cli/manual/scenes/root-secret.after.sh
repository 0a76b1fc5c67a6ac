# shellcheck shell=bash
grep -Eq '^1 +pending ' "$output"
dmoprf server backup --dir server - | age -R recipients.txt -o first.age
age -d -i identity.txt first.age | dmoprf server backup --dir server --check -
start_server
dmoprf server invite --dir server --tenant shop | dmoprf client init --dir client --server "$url" --invite -
# No file has the secret, and without its program the folder does not open.
secret=$(age -d -i identity.txt root.age)
status=0
grep -rq "$secret" . "$output" || status=$?
[ "$status" = 1 ]
rm identity.txt
dmoprf server keys --dir server || status=$?
[ "$status" = 4 ]
