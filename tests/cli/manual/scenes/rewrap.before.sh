# shellcheck shell=bash
start_site
record=$(echo 'correct horse' | dmoprf password hash --dir client)
sqlite3 site.db "CREATE TABLE users (id INTEGER PRIMARY KEY, password TEXT);
    INSERT INTO users VALUES (1, '$record'), (2, '$record')"
dmoprf server rotate --dir server
dmoprf server backup --dir server after-rotate.backup
