# shellcheck shell=bash disable=SC2154
test "$(sqlite3 site.db 'SELECT password FROM users WHERE id = 2')" = "$bcrypt"
sqlite3 site.db 'SELECT password FROM users WHERE id = 1' | grep '^[$]argon2id[$]v=19[$]' >hash.txt
echo 'correct horse' | dmoprf password verify --dir client --unwrapped hash.txt
dmoprf password unwrap --dry-run --in-place sqlite:site.db --table users --column password |
    grep '^ *2  already hashes$'
