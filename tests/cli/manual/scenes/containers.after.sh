# shellcheck shell=bash
curl --fail --silent --retry 240 --retry-delay 1 --retry-connrefused "$url/health"
[ "$(ls server)" = server.json ]
[ "$(grep -cf root server/server.json)" = 0 ]
# A second container joins the same server.
dmoprf server init --dir second --if-absent
dmoprf server backup --dir second first.backup
dmoprf server invite --dir second --tenant shop | dmoprf client init --dir client --server "$url" --invite -
