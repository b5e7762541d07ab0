#!/usr/bin/env bash
# Times whole runs of a release build, file loading included: the best wall time of three, and peak memory.
# usage: benches/whole_process.sh [NAME...]    Needs python3 and GNU time. Inputs are kept in target/bench.
# RUNS sets the number of runs, and BROKERSIM names a binary to time in place of a fresh build.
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

# User seconds of each benchmark so far.
declare -A took
TIMEFORMAT='%3R %3U'

measure() {
    for _ in $(seq "${RUNS:-3}"); do
        times=$({ time /usr/bin/time -f %M -o memory.txt "$brokersim" "$@" >/dev/null 2>errors.txt; } 2>&1) ||
            { cat errors.txt >&2 && echo "$name failed" >&2 && exit 1; }
        echo "$times $(<memory.txt)"
    done >runs.txt
    read -r wall user kilobytes < <(sort -n runs.txt)
    printf '%-16s %6.2f s  %6.2f s user  %5d MB\n' "$name" "$wall" "$user" $((kilobytes / 1000))
    took[$name]=$user
}

# ratio NAME BASE [TIMES THE WORK]
ratio() {
    [ -z "${took[$1]:-}" ] || [ -z "${took[$2]:-}" ] ||
        awk "BEGIN {printf \"$1 over $2: %.2f times the user time for each move\\n\", ${took[$1]} / ${took[$2]} / ${3:-1}}"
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

# groups COUNT [FLAGS]
groups() {
    python3 "$root/benches/gen_groups.py" "$1" 4000 "${@:2}" >"$name.json"
    measure run "$name.json"
}

grow='{"rebalance": {"throttle": "100 MB/s"}}'
roll='{"rolling_restart": {"downtime": "5m"}}'
all=(roll roll-report roll-disks roll-daily roll-small roll-million moves moves-window moves-no-poll few-brokers
     groups-1 groups-16 groups-16-steps throttle risk import-small import plan-small plan month
     capacity-small capacity budget metadata)
[ $# -gt 0 ] || set -- "${all[@]}"
for name in "$@"; do
    case $name in
    *-small) file=20k.json && cluster $file 201 20000 ;;
    roll-million) file=1m.json && cluster $file 999 1000000 ;;
    moves* | plan) file=200k-empty.json && cluster $file 201 200000 --empty 51 ;;
    few-brokers) file=3.json && cluster $file 3 100000 ;;
    groups* | month) file=none ;;
    budget) file=20k-dense.json && cluster $file 60 20000 ;;
    throttle | risk) file=20k-growing.json && cluster $file 120 20000 --empty 30 ;;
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
    moves) moves '{"in_cluster": 200000}' ;; # All at once, in as many requests as Kafka needs.
    moves-window) moves '{"per_broker": 5, "poll": "10s"}' ;;
    moves-no-poll) moves '{"per_broker": 5}' ;;
    few-brokers) scenario $file '{"rolling_restart": {"downtime": "5m", "brokers": [0]}}' && measure run "$name.json" ;;
    groups-1) groups 1 ;;
    groups-16) groups 16 ;;
    groups-16-steps) groups 16 --step-each ;;
    throttle | risk) scenario $file "$grow" && measure "$name" "$name.json" ;;
    import*) "$brokersim" describe $file >"$name.txt" && measure import "$name.txt" ;;
    plan-small) cluster 20k-empty.json 201 20000 --empty 51 && measure plan 20k-empty.json ;;
    plan) measure plan $file ;;
    month)
        cp "$root/reports/inputs/month-cluster.json" .
        sed 's/"every": "6h"/"every": "1h"/' "$root/reports/inputs/month.json" >month.json
        measure run month.json
        ;;
    budget)
        sed 's/^{/{"config": {"retention.ms": 86400000}, /' $file >budget.json
        measure capacity budget.json --disk 8TB --growth 2%/mo --horizon 3y --prices "$root/prices/made-up.json" \
            --current-type medium
        ;;
    metadata) "$root/benches/metadata.py" "$brokersim" $file ;;
    capacity*) measure capacity $file ;;
    *) echo "no benchmark is called $name; there are: ${all[*]}" >&2 && exit 2 ;;
    esac
done
ratio moves-window moves
ratio moves-no-poll moves
ratio groups-16 groups-1 16
ratio groups-16-steps groups-1 16
