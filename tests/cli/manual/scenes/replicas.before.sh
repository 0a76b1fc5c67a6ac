# shellcheck shell=bash
database=$(new_database)
