package metrics

import (
	"math"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/internal/control"
	"github.com/millrace/millrace/internal/health"
)

// connectors adds the series that have the label connector.
func (out *series) connectors(shares []control.ConnectorShare, version string) {
	out.wholeConnectors(shares, version)
	out.taskStates(shares)
	out.taskHealth(shares)
}

func connectorLabel(c control.ConnectorShare) label { return newLabel("connector", c.Name) }

func taskLabel(task control.TaskShare) label { return newLabel("task", strconv.Itoa(task.ID)) }

func status(state cluster.State) string { return strings.ToLower(string(state)) }

func (out *series) wholeConnectors(shares []control.ConnectorShare, version string) {
	var (
		state      = out.gauge("kafka_connect_connector_status", "1, with the connector's state.")
		class      = out.gauge("kafka_connect_connector_connector_class", "1, with the connector's class.")
		kind       = out.gauge("kafka_connect_connector_connector_type", "1, with source or sink.")
		release    = out.gauge("kafka_connect_connector_connector_version", "1, with the plugin's version.")
		lag        = out.gauge("millrace_sink_lag_records", "Records that the sink has yet to write. Sum it over nodes.")
		lagUnknown = out.gauge("millrace_sink_lag_unknown", "1 if the sink does not run, and Kafka did not tell its lag.")
	)
	for _, c := range shares {
		name := connectorLabel(c)
		if c.State != "" {
			state(1, name, newLabel("status", status(c.State)))
			class(1, name, newLabel("connector_class", c.Class))
			kind(1, name, newLabel("connector_type", c.Type))
			release(1, name, newLabel("connector_version", version))
		}
		if c.Lag != nil {
			lag(float64(*c.Lag), name)
		} else if c.LagUnknown {
			lagUnknown(1, name)
		}
	}
}

func (out *series) taskStates(shares []control.ConnectorShare) {
	state := out.gauge("kafka_connect_connector_task_status", "1, with the task's state.")
	counts := map[cluster.State]sample{}
	for _, s := range []cluster.State{cluster.Running, cluster.Paused, cluster.Failed, cluster.Unassigned, cluster.Restarting} {
		counts[s] = out.gauge("kafka_connect_worker_connector_"+status(s)+"_task_count", "The connector's "+status(s)+" tasks on this node.")
	}
	for _, c := range shares {
		if len(c.Tasks) == 0 {
			continue
		}
		name, inState := connectorLabel(c), map[cluster.State]float64{}
		for _, task := range c.Tasks {
			state(1, name, newLabel("status", status(task.State)), taskLabel(task))
			inState[task.State]++
		}
		for s, count := range counts {
			count(inState[s], name)
		}
	}
}

// taskHealth keeps each count under its task, because a sum over a node's tasks
// would fall when one of them moves, which Prometheus takes for a restart from zero.
func (out *series) taskHealth(shares []control.ConnectorShare) {
	var (
		sent    = out.counter("kafka_connect_sink_task_sink_record_send_total", "Records that the sink has written.")
		written = out.counter("kafka_connect_source_task_source_record_write_total", "Records that the source has written to Kafka.")
		bad     = out.counter("kafka_connect_task_error_total_record_failures", "Bad records that did not fail the task.")
		skipped = out.counter("kafka_connect_task_error_total_records_skipped", "Bad records that were skipped or sent to dead letters.")
		retries = out.counter("kafka_connect_task_error_total_retries", "Attempts that failed and were to be made again.")
		state   = out.gauge("millrace_task_health", "1, with what the task is doing.")
		lag     = out.gauge("millrace_task_lag_records", "Records that the task has yet to deliver.")
		age     = out.gauge("millrace_task_lag_seconds", "Age of the oldest record that the task has in hand.")
		delay   = out.histogram("millrace_task_delay_seconds", "Time from a record's timestamp to its delivery.")
	)
	for _, c := range shares {
		name, records := connectorLabel(c), written
		if c.Type == string(cluster.Sink) {
			records = sent
		}
		for _, task := range c.Tasks {
			h, id := task.Health, []label{name, taskLabel(task)}
			if h == nil {
				continue
			}
			records(float64(h.Records), id...)
			bad(float64(h.Skipped), id...)
			skipped(float64(h.Skipped), id...)
			retries(float64(h.Retries), id...)
			state(1, name, newLabel("state", string(h.State)), taskLabel(task))
			lag(float64(h.LagRecords), id...)
			age(h.LagSeconds, id...)
			if histogram := delayHistogram(h.Delay); histogram.GetSampleCount() > 0 {
				delay(histogram, id...)
			}
		}
	}
}

// delayHistogram keeps twelve of a histogram's bounds, from 4 ms to 17 minutes: the
// same for every task, so that they can be summed.
func delayHistogram(delay health.Delay) *dto.Histogram {
	below := func(entries int) (sum uint64) {
		for _, n := range delay.Histogram[:min(entries, len(delay.Histogram))] {
			sum += uint64(n)
		}
		return sum
	}
	powers := [...]int{2, 4, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20}
	buckets := make([]*dto.Bucket, len(powers))
	for i, power := range powers {
		buckets[i] = &dto.Bucket{UpperBound: new(math.Ldexp(1, power) / 1000), CumulativeCount: new(below(power + 1))}
	}
	return &dto.Histogram{SampleCount: new(below(len(delay.Histogram))), SampleSum: new(delay.SumMS / 1000), Bucket: buckets}
}
