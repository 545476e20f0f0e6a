package api

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// BenchmarkReads times the calls that cover all connectors, on a node that runs 1,000
// sinks which have each written a record. The store is in memory.
func BenchmarkReads(b *testing.B) {
	const sinks = 1000
	w := newWorld(b)
	w.produce(b, "1")
	n := w.startNode(b, nil)
	for i := range sinks {
		n.expect(http.StatusCreated, fmt.Sprintf("PUT /connectors/sink-%d/config", i),
			sink(`"consumer.override.fetch.max.wait.ms":"20000"`, `"consumer.override.heartbeat.interval.ms":"10000"`))
	}
	n.eventually(func() error {
		if written := strings.Count(n.do("GET /metrics", "").body, "millrace_task_delay_seconds_count"); written < sinks {
			return fmt.Errorf("%d sinks have written", written)
		}
		return nil
	})
	client := &http.Client{Transport: &http.Transport{DisableCompression: true}}
	defer client.CloseIdleConnections()
	for _, path := range []string{"connectors", "connectors?expand=status", "connectors?expand=health", "metrics"} {
		b.Run(path, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, n.url+"/"+path, nil)
				must(b, err)
				reply, err := client.Do(request)
				must(b, err)
				size, err := io.Copy(io.Discard, reply.Body)
				must(b, err)
				must(b, reply.Body.Close())
				b.SetBytes(size)
			}
		})
	}
}
