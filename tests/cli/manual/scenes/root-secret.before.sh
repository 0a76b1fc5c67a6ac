# shellcheck shell=bash
age-keygen -o identity.txt
age-keygen -y identity.txt > recipients.txt
