# shellcheck shell=bash
start_site
# shellcheck disable=SC2016
bcrypt='$2b$10$phOPclGsq2F/lw5vkS4m3.6TlFMZbV4.vavBKccz7M1bDzJbWMDPa'
record=$(echo 'correct horse' | dmoprf password hash --dir client)
sqlite3 site.db "CREATE TABLE users (id INTEGER PRIMARY KEY, password TEXT);
    INSERT INTO users VALUES (1, '$record'), (2, '$bcrypt')"
dmoprf password wrap --dir client --in-place sqlite:site.db --table users --column password
