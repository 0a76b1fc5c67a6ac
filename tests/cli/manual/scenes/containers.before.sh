# shellcheck shell=bash
openssl rand -hex 32 > root
new_database > database
export DMOPRF_DIR=server DMOPRF_ROOT_SECRET_FILE=root DMOPRF_DATABASE_URL_FILE=database

# The script must outlive the entry point.
exec() { "$@" & }
