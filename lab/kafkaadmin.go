//go:build linux

package main

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha512"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
	"github.com/ganglion/ganglion/internal/outbound"
)

// ask puts a request to a machine's broker, as the administrator.
func (k *kafka) ask(l *Lab, m *Machine, request kmsg.Request, response kmsg.Response) error {
	client := kafkaclient.Client{Dial: func(ctx context.Context) (net.Conn, error) {
		conn, err := l.Dial(ctx, "tcp", m.IP+":9092")
		if err != nil || !k.secure {
			return conn, err
		}
		config, err := outbound.TLSFiles{CA: authority(l)}.Config()
		l.Check(err)
		config.ServerName = m.Name
		return tls.Client(conn, config), nil
	}}
	defer client.Close()
	if k.secure {
		client.Login = kafkaclient.Mechanism(kafkaclient.Scram512, "admin", func() (string, error) { return "admin-secret", nil })
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return client.Ask(ctx, request, response)
}

func (k *kafka) quorum(l *Lab) (log kmsg.DescribeQuorumResponseTopicPartition, err error) {
	var reply kmsg.DescribeQuorumResponse
	err = k.ask(l, l.Machines[0], &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1),
	}}}, &reply)
	if err != nil || len(reply.Topics) == 0 || reply.Topics[0].Partitions[0].ErrorCode != 0 {
		return log, errors.Join(errors.New("no leader describes the quorum"), err)
	}
	return reply.Topics[0].Partitions[0], nil
}

func (k *kafka) leader(l *Lab) (*Machine, error) {
	log, err := k.quorum(l)
	if err != nil {
		return nil, err
	}
	return l.Machines[log.LeaderID-1], nil
}

func (k *kafka) ready(l *Lab) error {
	for _, m := range l.Machines {
		var cluster kmsg.MetadataResponse
		if err := k.ask(l, m, new(kmsg.MetadataRequest), &cluster); err != nil {
			return err
		}
		if len(cluster.Brokers) != len(l.Machines) {
			return fmt.Errorf("%s lists %d brokers", m.Name, len(cluster.Brokers))
		}
		for _, topic := range cluster.Topics {
			if slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) < len(p.Replicas) }) {
				return fmt.Errorf("%s has replicas out of sync", *topic.Topic)
			}
		}
	}
	log, err := k.quorum(l)
	for _, voter := range log.CurrentVoters {
		if time.Since(time.UnixMilli(voter.LastCaughtUpTimestamp)) > 2*time.Second {
			return fmt.Errorf("voter %d is behind", voter.ReplicaID)
		}
	}
	return err
}

func (k *kafka) createTopics(l *Lab) {
	l.Check(k.ask(l, l.Machines[0], &kmsg.CreateTopicsRequest{TimeoutMillis: 10_000, Topics: []kmsg.CreateTopicsRequestTopic{
		{Topic: "orders", NumPartitions: 6, ReplicationFactor: 3},
		{Topic: "ballast", NumPartitions: 1, ReplicationFactor: 3, Configs: []kmsg.CreateTopicsRequestTopicConfig{
			{Name: "leader.replication.throttled.replicas", Value: new("*")},
		}},
	}}, new(kmsg.CreateTopicsResponse)))
	l.AwaitReady()
}

// admitGanglion makes the login and the ACLs of the manual's recipe, and grants no more.
func (k *kafka) admitGanglion(l *Lab) {
	var acls kmsg.CreateACLsRequest
	for kind, name := range map[kmsg.ACLResourceType]string{kmsg.ACLResourceTypeCluster: "kafka-cluster", kmsg.ACLResourceTypeTopic: "*"} {
		for _, operation := range []kmsg.ACLOperation{kmsg.ACLOperationDescribe, kmsg.ACLOperationDescribeConfigs} {
			acls.Creations = append(acls.Creations, kmsg.CreateACLsRequestCreation{
				ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
				Principal: "User:ganglion", Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
			})
		}
	}
	l.Check(k.ask(l, l.Machines[0], &acls, new(kmsg.CreateACLsResponse)))
	const scram512, iterations, salt = 2, 4096, "salt of the lab"
	salted, err := pbkdf2.Key(sha512.New, "ganglion-secret", []byte(salt), iterations, sha512.Size)
	l.Check(err)
	l.Check(k.ask(l, l.Machines[0], &kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: "ganglion", Mechanism: scram512, Iterations: iterations, Salt: []byte(salt), SaltedPassword: salted},
	}}, new(kmsg.AlterUserSCRAMCredentialsResponse)))
}

// reassign takes a replica from a partition and gives it back, slowly.
func (k *kafka) reassign(l *Lab) {
	throttle := func(rate *string, operation kmsg.IncrementalAlterConfigOp) {
		l.Check(k.ask(l, l.Machines[0], &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeBroker,
			Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "leader.replication.throttled.rate", Op: operation, Value: rate}},
		}}}, new(kmsg.IncrementalAlterConfigsResponse)))
	}
	throttle(new("100000"), kmsg.IncrementalAlterConfigOpSet)
	for _, replicas := range [][]int32{{1, 2}, {1, 2, 3}} {
		l.Note(fmt.Sprint("reassign to ", replicas))
		l.Check(k.ask(l, l.Machines[0], &kmsg.AlterPartitionAssignmentsRequest{
			TimeoutMillis: 10_000, AllowReplicationFactorChange: true,
			Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{
				Topic: "ballast", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}},
			}},
		}, new(kmsg.AlterPartitionAssignmentsResponse)))
		l.Sleep(8 * time.Second)
	}
	if k.ready(l) == nil {
		l.T.Error("the move was over too soon to be a test")
	}
	throttle(nil, kmsg.IncrementalAlterConfigOpDelete)
}
