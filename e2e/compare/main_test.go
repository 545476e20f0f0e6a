//go:build e2e

// Package compare gives Kafka Connect and Millrace the same work and compares
// what comes back. Each difference that it allows is a row of docs/compatibility.md.
package compare

import (
	"os"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

// The two workers share the broker, so a sink on each needs a name of its own:
// its consumer group is named after it.
var (
	kafka          *stack.Kafka
	java, millrace *stack.Worker
)

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		kafka = stack.StartKafka(t, stack.KafkaOptions{})
		both := stack.Props{
			"offset.flush.interval.ms":                  "200",
			"config.providers":                          "file",
			"config.providers.file.class":               "org.apache.kafka.common.config.provider.FileConfigProvider",
			"config.providers.file.param.allowed.paths": os.TempDir(),
		}
		java = stack.StartConnect(t, kafka, stack.WorkerOptions{Props: both, NoWait: true})
		// Kafka Connect has no authentication and hides nothing, which here takes a setting.
		millrace = stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: stack.Merge(both, stack.Props{"millrace.auth": "none"})})
		java.WaitReady(t)
		return m.Run()
	})
}
