# shellcheck shell=bash
start_site
