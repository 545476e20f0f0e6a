package api

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// total sums over nodes the samples that start with a name and its first labels.
// It also refuses a series that a node gives twice, as Prometheus would.
func total(series string, nodes ...*node) (sum float64, found bool) {
	for _, n := range nodes {
		seen := map[string]bool{}
		for line := range strings.Lines(n.expect(http.StatusOK, "GET /metrics", "").body) {
			name := line[:strings.LastIndexByte(line, ' ')]
			if seen[name] {
				n.Errorf("%s is there twice", name)
			}
			seen[name] = true
			if strings.HasPrefix(line, series) {
				var value float64
				_, err := fmt.Sscan(line[len(name):], &value)
				must(n, err)
				sum, found = sum+value, true
			}
		}
	}
	return sum, found
}

func TestMetricsAddUpOverNodesAndKeepTheLagOfASinkThatDoesNotRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a, b := w.startNode(t, nil), w.startNode(t, nil)
	await := func(series string, want float64) {
		t.Helper()
		a.eventually(func() error {
			if got, found := total(series, a, b); got != want || !found {
				return fmt.Errorf("%s adds up to %v (found: %v), want %v", series, got, found, want)
			}
			return nil
		})
	}
	const lag = `millrace_sink_lag_records{connector="s"}`
	a.expect(http.StatusCreated, "PUT /connectors/s/config", sink(`"tasks.max":"2"`))
	await(`kafka_connect_worker_connector_running_task_count{connector="s"}`, 2)
	w.produce(t, "1", "2", "3")
	await(`kafka_connect_sink_task_sink_record_send_total{connector="s"`, 3)
	await(`millrace_task_delay_seconds_count{connector="s"`, 3)
	await(`kafka_connect_connector_status{connector="s",status="running"}`, 1)
	await("kafka_connect_worker_connector_count", 1)
	await("millrace_node_leader", 1)
	await(lag, 0)

	w.outage.Store(true)
	w.produce(t, "4", "5")
	await(`millrace_task_health{connector="s",state="retrying"`, 1)
	await(lag, 2)
	w.outage.Store(false)
	await(lag, 0)

	a.expect(http.StatusAccepted, "PUT /connectors/s/pause", "")
	await(`kafka_connect_worker_connector_paused_task_count{connector="s"}`, 2)
	w.produce(t, "6")
	await(lag, 1)

	// The stop must not let through the record that the pause held back.
	a.expect(http.StatusNoContent, "PUT /connectors/s/stop", "")
	await(`kafka_connect_connector_status{connector="s",status="stopped"}`, 1)
	w.produce(t, "7")
	await(lag, 2)

	a.expect(http.StatusCreated, "PUT /connectors/broken/config", sink(`"mode":"fail"`))
	await(`kafka_connect_connector_task_status{connector="broken",status="failed",task="0"}`, 1)
	await(`millrace_sink_lag_records{connector="broken"}`, 7)
	await("millrace_task_failures_total", 1)

	// A sink that will start at the end is behind by nothing, however that is spelled.
	a.expect(http.StatusCreated, "POST /connectors", `{"name":"late","initial_state":"STOPPED","config":`+sink(`"consumer.override.auto.offset.reset":"Latest "`)+`}`)
	await(`millrace_sink_lag_records{connector="late"}`, 0)
}

func TestAViewerOfAPrefixScrapesItsConnectorsAndNotTheNode(t *testing.T) {
	n := startNode(t, withCallers(t, walkers))
	n.walk("admin", "PUT /connectors/{name}/config")
	for caller, seesNode := range map[string]bool{"team-viewer": false, "viewer": true} {
		n.eventually(func() error { return n.walk(caller, "GET /metrics").is(http.StatusOK, []string{`connector="team-x"`}) })
		body := n.walk(caller, "GET /metrics").body
		for _, series := range []string{"go_goroutines", "kafka_connect_worker_connector_count"} {
			if strings.Contains(body, series) != seesNode {
				t.Errorf("%s should see %s: %v", caller, series, seesNode)
			}
		}
	}
}
