// Throttles and moves a partition with kafka-go, the library of topicctl, on the cluster at $BOOTSTRAP_SERVER.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/segmentio/kafka-go"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	address := os.Getenv("BOOTSTRAP_SERVER")
	client, ctx := &kafka.Client{Addr: kafka.TCP(address), Timeout: 30 * time.Second}, context.Background()
	set := func(kind kafka.ResourceType, name, key, value string) {
		configs := []kafka.IncrementalAlterConfigsRequestConfig{{Name: key, Value: value}}
		resources := []kafka.IncrementalAlterConfigsRequestResource{{ResourceType: kind, ResourceName: name, Configs: configs}}
		check(must(client.IncrementalAlterConfigs(ctx, &kafka.IncrementalAlterConfigsRequest{Resources: resources})).Resources[0].Error)
	}
	set(kafka.ResourceTypeTopic, "orders", "follower.replication.throttled.replicas", "0:4")
	set(kafka.ResourceTypeBroker, "4", "follower.replication.throttled.rate", "20000000")

	moves := []kafka.AlterPartitionReassignmentsRequestAssignment{{PartitionID: 0, BrokerIDs: []int{4, 2, 3}}}
	started := must(client.AlterPartitionReassignments(ctx, &kafka.AlterPartitionReassignmentsRequest{Topic: "orders", Assignments: moves}))
	check(started.PartitionResults[0].Error)
	for len(must(client.ListPartitionReassignments(ctx, &kafka.ListPartitionReassignmentsRequest{})).Topics) > 0 {
		time.Sleep(100 * time.Millisecond)
	}

	partition := must(must(kafka.Dial("tcp", address)).ReadPartitions("orders"))[0]
	var replicas []int
	for _, broker := range partition.Replicas {
		replicas = append(replicas, broker.ID)
	}
	fmt.Printf("orders-0 is on %v, led by %d\n", replicas, partition.Leader.ID)
}
