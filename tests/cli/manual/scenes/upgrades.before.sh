# shellcheck shell=bash
mkdir server
cp "$repo"/tests/cli/service/fixtures/v1/{server.json,store.sqlite} server
