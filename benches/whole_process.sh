#!/usr/bin/env bash
# Times whole runs of a release build, file loading included: the best wall time of three, and peak memory.
# usage: benches/whole_process.sh [NAME...]    Needs python3 and GNU time. Inputs are kept in target/bench.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
brokersim=${BROKERSIM:-$root/target/release/brokersim}
[ -n "${BROKERSIM:-}" ] || cargo build --release --quiet
mkdir -p target/bench
cd target/bench

# cluster FILE BROKERS PARTITIONS [FLAGS]
cluster() {
    [ -f "$1" ] || python3 "$root/benches/gen_cluster.py" "${@:2}" --write-rate 20e6 >"$1"
}

measure() {
    for _ in $(seq "${RUNS:-3}"); do
        /usr/bin/time -f '%e %U %M' "$brokersim" "$@" 2>&1 >/dev/null | tail -n 1
    done | sort -n | awk -v name="$name" 'NR == 1 {printf "%-16s %6.2f s  %6.2f s user  %5d MB\n", name, $1, $2, $3 / 1000}'
}

# scenario CLUSTER STEPS [MORE KEYS]
scenario() {
    echo "{\"cluster\": \"$1\", \"steps\": [$2] ${3:+, $3}}" >"$name.json"
}

# moves PACE
moves() {
    "$brokersim" plan "$file" -o balanced.json 2>/dev/null
    scenario "$file" "{\"reassign\": {\"plan\": \"balanced.json\", \"throttle\": \"100 MB/s\", \"pace\": $1}}"
    measure run "$name.json"
}

roll='{"rolling_restart": {"downtime": "5m"}}'
all=(roll roll-report roll-disks roll-daily roll-small roll-million moves moves-window moves-no-poll few-brokers
     import-small import plan-small plan capacity-small capacity)
[ $# -gt 0 ] || set -- "${all[@]}"
for name in "$@"; do
    case $name in
    *-small) file=20k.json && cluster $file 201 20000 ;;
    roll-million) file=1m.json && cluster $file 999 1000000 ;;
    moves* | plan) file=200k-empty.json && cluster $file 201 200000 --empty 51 ;;
    few-brokers) file=3.json && cluster $file 3 100000 ;;
    *) file=200k.json && cluster $file 201 200000 ;;
    esac
    case $name in
    roll-report) scenario $file "$roll" && measure run "$name.json" --out report ;;
    roll-disks)
        sed 's/^{/{"broker_defaults": {"disk": "20 TB"}, /' $file >disks.json
        scenario disks.json "$roll" '"config": {"retention.ms": 86400000}' && measure run "$name.json"
        ;;
    roll-daily) scenario $file "$roll" '"load": {"daily": {"peak": 1.5, "peak_at": "12:00"}}' && measure run "$name.json" ;;
    roll*) scenario $file "$roll" && measure run "$name.json" ;;
    moves) moves '{}' ;;
    moves-window) moves '{"per_broker": 5, "poll": "10s"}' ;;
    moves-no-poll) moves '{"per_broker": 5}' ;;
    few-brokers) scenario $file '{"rolling_restart": {"downtime": "5m", "brokers": [0]}}' && measure run "$name.json" ;;
    import*) "$brokersim" describe $file >"$name.txt" && measure import "$name.txt" ;;
    plan-small) cluster 20k-empty.json 201 20000 --empty 51 && measure plan 20k-empty.json ;;
    plan) measure plan $file ;;
    capacity*) measure capacity $file ;;
    *) echo "no benchmark is called $name; there are: ${all[*]}" >&2 && exit 2 ;;
    esac
done
