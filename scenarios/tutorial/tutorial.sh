# Run this with: brokersim shell --script tutorial.sh --echo --narrate
# Or start `brokersim shell`, and paste a few lines at a time.

# Each partition has two replicas. The first in its list is the preferred leader.
kafka-topics.sh --zookeeper zookeeper:2181 --describe --topic test4

# A restart takes leadership from broker 2, and does not give it back.
stop 2
sleep 30
start 2
wait in_sync
kafka-topics.sh --zookeeper zookeeper:2181 --describe --topic test4
why test4-1

# An election does.
kafka-preferred-replica-election.sh --zookeeper zookeeper:2181 --path-to-json-file test4_election.json

# Move every replica off broker 2, with a throttle.
kafka-reassign-partitions.sh --zookeeper zookeeper:2181 --execute --reassignment-json-file test4_reassign.json --throttle 1024
sleep 5
status
why test4-1
wait reassigned

# Only --verify takes the throttle off again.
kafka-reassign-partitions.sh --zookeeper zookeeper:2181 --verify --reassignment-json-file test4_reassign.json

# Ask Kafka for a plan that uses all three brokers again, and carry it out.
kafka-reassign-partitions.sh --zookeeper zookeeper:2181 --generate --topics-to-move-json-file test5_reassign.json --broker-list 1,2,3 | tee proposal.json
kafka-reassign-partitions.sh --zookeeper zookeeper:2181 --execute --reassignment-json-file proposal.json
wait reassigned
kafka-topics.sh --zookeeper zookeeper:2181 --describe --topic test4
