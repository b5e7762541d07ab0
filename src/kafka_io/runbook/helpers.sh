# The functions of a runbook. The script sets, before them:
#   reassign, configs   functions that run those tools with the cluster's address
#   tools               every tool that the steps need
#   can_cancel          true or false
#   poll                the seconds between two looks at a batch
#   topics              the topics whose throttle lists the steps replace
#   planned             the cluster file's throttles, in the form that read_throttles prints
# shellcheck shell=sh disable=SC2154

# `brokersim serve` sets BROKERSIM_SERVER. A rehearsal leaves no file that a real run would take for its own.
rehearsal=${BROKERSIM_SERVER:+rehearsal-}
SAVED=${rehearsal}throttles-before.txt # Kept until they are set again, so that a second run does not save the first one's.
MARK=${rehearsal}running.txt           # Names the file whose moves may be running.
saved='' running='' changed=false
[ -z "$rehearsal" ] || poll=1

say() { printf '%s\n' "$*" >&2; }

find_tool() {
    command -v "$1" || command -v "${1%.sh}" || { say "Neither $1 nor ${1%.sh} is on PATH." && false; }
}

# In a rehearsal the tool goes to the simulated cluster, with no login, whatever address it is given.
run_tool() {
    tool=$(find_tool "$1") || return
    shift
    before=''
    for word do
        shift
        case $rehearsal:$before:$word in
            rehearsal-:*:--zookeeper) say "This tool needs ZooKeeper, so rehearse with \`brokersim shell\`." && return 1 ;;
            rehearsal-:--bootstrap-server:*) set -- "$@" "$BROKERSIM_SERVER" ;;
            rehearsal-:*:--command-config | rehearsal-:*:--admin.config | rehearsal-:--command-config:* | rehearsal-:--admin.config:*) ;;
            *) set -- "$@" "$word" ;;
        esac
        before=$word
    done
    "$tool" "$@" </dev/null
}

# Prints TYPE NAME SETTINGS for each broker, and each of $topics, that has a throttle. What
# kafka-configs does not show is taken from $planned.
read_throttles() {
    {
        printf 'ours %s\n' "$topics"
        printf '%s\n' "$planned" | sed 's/^/planned /'
        for type in brokers topics; do
            configs --describe --entity-type "$type" ||
                say "The throttles of the $type cannot be read, so those of the cluster file stand for them."
        done
    } | awk '
        function keep(key, value) {
            if (key !~ (entity ~ /^brokers/ ? "(throttled[.]rate|dirs[.]io[.]max[.]bytes[.]per[.]second)$" : "throttled[.]replicas$")) return
            if (value == "null") hidden[entity] = 1
            else if (value != "") shown[entity] = shown[entity] "," key "=" (value ~ /,/ ? "[" value "]" : value)
        }
        function parse(text,    pieces, count, at, key, value) {
            gsub(/[ \t]/, "", text)
            count = split(text, pieces, ",")
            for (at = 1; at <= count; at++) {
                if (pieces[at] !~ /=/) { value = value "," pieces[at]; continue }
                keep(key, value)
                key = value = pieces[at]
                sub(/=.*/, "", key)
                sub(/^[^=]*=/, "", value)
            }
            keep(key, value)
        }
        { sub(/\r$/, "") }
        $1 == "ours" { for (at = 2; at <= NF; at++) ours["topics " $at] = 1; next }
        $1 == "planned" { if (NF == 4) planned[$2 " " $3] = $4; next }
        /^Default config/ { entity = ""; next }
        /^(Dynamic configs|Configs) for / {
            sub(/^[A-Za-z ]*onfigs for /, "")
            gsub(/\047/, "")
            entity = ($1 ~ /^broker/ ? "brokers " : "topics ") $2
            shown[entity] = ""
            sub(/^[^ ]* [^ ]* are:?/, "")
            parse($0)
            next
        }
        / sensitive=/ { sub(/ sensitive=.*/, ""); parse($0) }
        END {
            for (entity in planned) if (!(entity in shown) || (entity in hidden)) shown[entity] = "," planned[entity]
            for (entity in shown)
                if (shown[entity] != "" && (entity ~ /^brokers [0-9]+$/ || (entity in ours))) print entity, substr(shown[entity], 2)
        }' | sort
}

# alter_each FLAG: gives each line of TYPE NAME VALUE to kafka-configs. Fails if any is refused.
alter_each() {
    refused=0
    while read -r type name value; do
        [ -z "$value" ] || configs --alter --entity-type "$type" --entity-name "$name" "$1" "$value" || refused=1
    done
    return "$refused"
}

# await COMMAND...: repeats a --verify until nothing moves, and leaves its last output in $report.
await() {
    failures=0
    while :; do
        if report=$("$@"); then
            failures=0
            case $report in *'still in progress'*) ;; *) break ;; esac
        else
            say "$report"
            failures=$((failures + 1))
            [ "$failures" -lt 3 ] || exit 1
        fi
        # Only `wait` lets a signal act at once.
        sleep "$((failures > 0 ? 1 : poll))" >/dev/null 2>&1 &
        wait "$!"
    done
    changed=true
    printf '%s\n' "$report"
}

# Checks for the tools, saves the throttles, and waits for the moves of an earlier run that was cut off.
begin_runbook() {
    # shellcheck disable=SC2086 # The names are to be split.
    for name in $tools; do find_tool "$name" >/dev/null; done
    if [ -f "$SAVED" ]; then saved=$(cat "$SAVED"); else saved=$(read_throttles); fi
    [ -z "$saved" ] || find_tool kafka-configs.sh >/dev/null
    trap clean_up EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 141' PIPE
    trap 'exit 143' TERM
    if [ -s "$MARK" ]; then
        running=$(cat "$MARK")
        say "An earlier run left $running running. Waiting for it."
        await reassign --verify --reassignment-json-file "$running"
        forget_batch
    fi
}

# start_batch FILE COMMAND...: runs the --execute of FILE.
start_batch() {
    running=$1 changed_before=$changed changed=true
    shift
    { printf '%s\n' "$saved" >"$SAVED" && echo "$running" >"$MARK"; } || say "A second run will not know of this one."
    report=$(run_tool "$@") && status=0 || status=$?
    printf '%s\n' "$report"
    case $report in
        *'existing partition assignment'* | *'existing assignment running'*)
            # Those moves are not ours to cancel. Before Kafka 2.6 the tool has changed their rates.
            forget_batch
            if "$can_cancel"; then changed=$changed_before; fi
            "$changed" || rm -f "$SAVED"
            say "Stopping: another reassignment is running. Run this script again when it has ended."
            exit 1
            ;;
        *TimeoutException*)
            [ -f "${running%.json}-throttles.txt" ] || exit 1
            say "The tool cannot throttle a stopped broker, so kafka-configs throttles the others."
            alter_each --add-config <"${running%.json}-throttles.txt"
            reassign --execute --reassignment-json-file "$running"
            ;;
        *) [ "$status" -eq 0 ] || exit 1 ;;
    esac
}

forget_batch() {
    running=''
    rm -f "$MARK"
}

# until_complete COUNT COMMAND...: waits with a --verify, which also removes the throttle. The tool exits
# with 0 whatever it finds, so this stops the script unless it reports COUNT partitions as complete.
until_complete() {
    expected=$1
    shift
    await run_tool "$@"
    complete=$(printf '%s\n' "$report" | grep -Ec '^Reassignment of partition .* (is complete|completed succ)') || :
    misplaced=$(printf '%s\n' "$report" | grep -Ec '^Partition |^Reassignment of replica .* failed') || :
    if [ "$complete" -ne "$expected" ] || [ "$misplaced" -ne 0 ]; then
        say "Stopping: $complete of $expected partitions are as planned, and $misplaced replicas are in another directory."
        exit 1
    fi
    if "$can_cancel" && ! printf '%s\n' "$report" | grep -q 'Clearing'; then
        say "Kafka keeps the throttle while other moves run. Repeat that --verify when they have ended."
    fi
    forget_batch
}

# Sets the saved throttles again, since --verify and --cancel delete every broker's rates and the topics' lists.
end_runbook() {
    "$changed" || return 0
    if printf '%s\n' "$saved" | alter_each --add-config; then
        changed=false
        rm -f "$SAVED"
    else
        changed=false
        say "Not all earlier throttles could be set again. They are in $PWD/$SAVED."
        return 1
    fi
}

# Ends the moves of $running and then removes their throttle. It fails, and keeps the throttle, if they go on.
stop_batch() {
    if "$can_cancel"; then
        say "Cancelling the unfinished moves of $running."
        reassign --cancel --preserve-throttles --reassignment-json-file "$running" >&2 || return
        case $(reassign --list) in *'Current partition reassignments'*) return 1 ;; esac
        reassign --cancel --reassignment-json-file "$running" >&2
    else
        report=$(reassign --verify --reassignment-json-file "$running") || return
        case $report in *'still in progress'*) return 1 ;; esac
        # This tool removes a throttle only if every move has succeeded.
        planned='' read_throttles | sed -e 's/=\[[^]]*\]//g' -e 's/=[^,]*//g' | alter_each --delete-config >&2
    fi
}

clean_up() {
    status=$?
    trap '' HUP INT PIPE TERM
    set +e
    if [ -z "$running" ] || stop_batch; then
        forget_batch
        end_runbook >&2
        [ "$status" -eq 0 ] || say "Stopped. Finished moves stay. Run this script again to go on."
    else
        say "Moves are still running, and cannot be cancelled. The throttle of $running is KEPT, since without it they"
        say "would copy at full speed. Run this script again: it waits for them, and then removes the throttle."
        say "To stop for good, repeat kafka-reassign-partitions --verify on $PWD/$running until nothing is"
        say "in progress, and then set the throttles in $SAVED, if any, with kafka-configs."
    fi
    exit "$status"
}
