# shellcheck shell=bash
start_site
# shellcheck disable=SC2016
bcrypt='$2b$10$phOPclGsq2F/lw5vkS4m3.6TlFMZbV4.vavBKccz7M1bDzJbWMDPa'
record=$(echo 'correct horse' | dmoprf password hash --dir client)
printf 'name,password\nalice,"%s"\nbob,%s\n' "$record" "$bcrypt" >mixed.csv
dmoprf password wrap --dir client mixed.csv --output users.csv
