#!/bin/sh
# Stands in for each of Kafka's tools. It logs its arguments, keeps its state in $DESK, and contacts nothing.
#   moving       exists while a batch runs
#   others       exists while the moves of somebody else run
#   on-ACTION    is run once, at the start of the first such action
#   stubborn     makes --cancel pass over the moves, as it does in 3.7 to 4.0 with those that only add replicas
#   brokers, topics    are what kafka-configs --describe prints
name=$(basename "$0" .sh)
(IFS='|' && printf '%s|%s\n' "${name#kafka-}" "$*") >>"$DESK/log"
action='' file='' type='' previous=''
for word in "$@"; do
    case $word in --execute | --verify | --cancel | --list | --describe | --alter) action=${word#--} ;; esac
    case $previous in --reassignment-json-file) file=$word ;; --entity-type) type=$word ;; esac
    previous=$word
done
if [ -f "$DESK/on-$action" ]; then
    once=$(cat "$DESK/on-$action")
    rm "$DESK/on-$action"
    eval "$once"
fi
case $action in
    verify)
        state='is completed.'
        [ ! -f "$DESK/moving" ] || state='is still in progress.'
        sed -n "s/^{\"topic\":\"\([^\"]*\)\",\"partition\":\([0-9]*\).*/Reassignment of partition \1-\2 $state/p" "$file"
        [ -f "$DESK/moving" ] || [ -f "$DESK/others" ] || echo 'Clearing broker-level throttles'
        ;;
    cancel) [ -f "$DESK/stubborn" ] || rm -f "$DESK/moving" ;;
    list) if [ -f "$DESK/moving" ]; then echo 'Current partition reassignments:'; fi ;;
    describe) if [ -f "$DESK/$type" ]; then cat "$DESK/$type"; fi ;;
esac
