"""Creates, grows and configures a topic with librdkafka, on the cluster at $BOOTSTRAP_SERVER."""

import os

from confluent_kafka import ElectionType, KafkaError, TopicCollection, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)

admin = AdminClient({"bootstrap.servers": os.environ["BOOTSTRAP_SERVER"]})


def sole(futures):
    (future,) = futures.values()
    return future.result(30)


assert [node.rack for node in admin.describe_cluster().result(30).nodes] == ["r1", "r2", "r3", "r4"]
sole(admin.create_topics([NewTopic("made", 2, 3)]))
sole(admin.create_partitions([NewPartitions("made", 3)]))
change = ConfigEntry("retention.ms", "7000", incremental_operation=AlterConfigOpType.SET)
sole(admin.incremental_alter_configs([ConfigResource("topic", "made", incremental_configs=[change])]))
assert sole(admin.describe_configs([ConfigResource("broker", "3")]))["broker.rack"].value == "r3"
assert sole(admin.list_offsets({TopicPartition("orders", 1): OffsetSpec.latest()})).offset >= 10**9
(refusal,) = admin.elect_leaders(ElectionType.PREFERRED, [TopicPartition("orders", 0)]).result(30).values()
assert refusal.code() == 84 and isinstance(refusal, KafkaError)

partitions = sole(admin.describe_topics(TopicCollection(["made"]))).partitions
kept = sole(admin.describe_configs([ConfigResource("topic", "made")]))["retention.ms"].value
print(f"made has {len(partitions)} partitions, kept for {kept} ms")
