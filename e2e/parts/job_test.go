package parts

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
)

// jobs times whole processes that copy a topic as the MaxCompute tutorial does.
func jobs(b *testing.B, t *table) {
	const usual = 20_000 // records of 1 KB
	t.add(b, part{"`millrace job`", "fake", anyShape}, func(b *testing.B, s shape.Shape) cost { return measureJob(b, s, int(usual/s.Cost)) })
	plain := func(s shape.Shape) bool { return s.Name == shape.Plain().Name }
	t.add(b, part{"`millrace job`, ten times the records", "fake", plain}, func(b *testing.B, s shape.Shape) cost { return measureJob(b, s, 10*usual) })
}

func measureJob(b *testing.B, s shape.Shape, records int) cost {
	broker, maxCompute := filledBroker(b, s, records), startFakes(b).MaxCompute
	job := strings.NewReplacer("localhost:9092", broker, `"endOffset": "3"`, `"endType": "latest"`, `"event_id", "tag.desc"`, `"id", "next.tag"`).
		Replace(stack.Example(b, "maxcompute/job.json"))
	var sources strings.Builder
	for _, key := range []string{"endpoint", "project", "access_id", "access_key"} {
		fmt.Fprintf(&sources, "odps_source.%s=%s\n", key, maxCompute[key])
	}
	binary, args := stack.Millrace(b), []string{"job", stack.WriteFile(b, "job.json", job), "--datasources", stack.WriteFile(b, "sources.properties", sources.String())}
	var cpu time.Duration
	for b.Loop() {
		cmd := exec.CommandContext(b.Context(), binary, args...)
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(strings.ReplaceAll(string(output), ",", ""), fmt.Sprintf("Done: %d written", records)) {
			b.Fatalf("%v: %s", err, output)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return cost{b.N * records, cpu, b.Elapsed()}
}

func filledBroker(b *testing.B, s shape.Shape, records int) (address string) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, jobTable))
	stack.Check(b, err)
	b.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic(jobTable))
	stack.Check(b, err)
	defer client.Close()
	all := make([]*kgo.Record, records)
	for i := range all {
		all[i] = kgo.SliceRecord(s.JSON(i))
	}
	stack.Check(b, client.ProduceSync(b.Context(), all...).FirstErr())
	return cluster.ListenAddrs()[0]
}
