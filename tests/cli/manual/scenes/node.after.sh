# shellcheck shell=bash
# bindings/js/test/manual.test.js runs the page's program on such a folder.
record=$(echo 'correct horse' | dmoprf password hash --dir client)
echo 'correct horse' | dmoprf password verify --dir client "$record"
