//go:build e2e

package task_test

import (
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

var realKafka *stack.Kafka

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		realKafka = stack.StartKafka(t, stack.KafkaOptions{Props: map[string]string{"auto.create.topics.enable": "false"}})
		return m.Run()
	})
}

func broker(*testing.T) string { return realKafka.Addr }
