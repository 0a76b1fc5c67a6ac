# shellcheck shell=bash
start_site
record=$(echo 'correct horse' | dmoprf password hash --dir client)
printf 'name,password\nalice,"%s"\nbob,"%s"\n' "$record" "$record" >users.csv
