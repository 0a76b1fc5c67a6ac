# shellcheck shell=bash
dmoprf server init --dir server --disposable
