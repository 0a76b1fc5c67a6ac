# shellcheck shell=bash
grep -qx 'dmoprf_backup_due 1' "$output"
# Every metric in the page's table exists.
curl --fail --silent "$url/metrics" > metrics.txt
names=$(grep '^| `' "$repo/docs/guide/monitoring.md" | cut -d '|' -f 2 | sed 's/{[^}]*}//' | grep -Eo '[a-z_]+')
for name in $names; do
    grep -q "^# TYPE dmoprf_$name " metrics.txt
done
