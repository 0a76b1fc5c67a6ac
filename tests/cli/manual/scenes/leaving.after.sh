# shellcheck shell=bash disable=SC2154
grep -qFx "bob,\"$bcrypt\"" hashes.csv
grep '^alice,"[$]argon2id[$]v=19[$]' hashes.csv | cut -d '"' -f 2 >hash.txt
echo 'correct horse' | dmoprf password verify --dir client --unwrapped hash.txt
dmoprf password unwrap --dry-run hashes.csv | grep '^ *2  already hashes$'
