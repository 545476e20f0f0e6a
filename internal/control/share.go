package control

import (
	"context"
	"slices"
	"time"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/internal/access"
	"github.com/millrace/millrace/internal/health"
)

// lagTimeout leaves a scrape well within Prometheus's default of ten seconds.
const lagTimeout = 4 * time.Second

// Share is the part of a cluster that one node answers for. The shares of all
// nodes add up to the whole: each has its own tasks, and the leader's also has
// what belongs to no node.
type Share struct {
	Node       cluster.Local
	Connectors []ConnectorShare
}

// ConnectorShare is a node's part of one connector.
type ConnectorShare struct {
	// Class is empty if the config names no plugin.
	Name, Class, Type string
	// State is the connector's, and empty except on the leader.
	State cluster.State
	Tasks []TaskShare
	// Lag is this node's part of a sink's lag, or nil if it has none. While all
	// tasks run, each knows its own. Otherwise the leader asks Kafka for all of it,
	// and LagUnknown says that Kafka did not answer.
	Lag        *int64
	LagUnknown bool
}

// TaskShare is a task that the node runs or, on the leader, one that no node owns.
type TaskShare struct {
	ID    int
	State cluster.State
	// Health is nil unless the task is running or paused.
	Health *health.Report
}

// Share returns this node's share of the connectors that the caller may see. It
// does not catch up with the store, so that it answers during an outage too.
func (s *Service) Share(ctx context.Context) Share {
	caller, share := access.From(ctx), Share{Node: s.config.Node.Local()}
	var resting []cluster.Connector
	for _, view := range s.config.Node.Connectors() {
		if !caller.May(access.Viewer, view.Name) || !share.Node.Leader && share.Node.Tasks[view.Name] == nil {
			continue
		}
		c := ConnectorShare{Name: view.Name, Type: string(view.Type), Tasks: taskShares(*view, share.Node)}
		if entry, err := s.config.Builder.FindConnector(view.Class); err == nil {
			c.Class, c.Type = entry.Class, string(entry.Type)
		}
		if share.Node.Leader {
			c.State = view.Status.State
		}
		switch {
		case c.Type != string(cluster.Sink):
		case whollyRunning(*view):
			c.Lag = lagOf(c.Tasks)
		case share.Node.Leader:
			resting, c.LagUnknown = append(resting, view.Connector), true
		}
		share.Connectors = append(share.Connectors, c)
	}
	if len(resting) > 0 {
		s.addRestingLags(ctx, resting, share.Connectors)
	}
	return share
}

func (s *Service) addRestingLags(ctx context.Context, resting []cluster.Connector, shares []ConnectorShare) {
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	lags := s.config.Runner.Lags(ctx, resting)
	for i, c := range shares {
		if lag, known := lags[c.Name]; known {
			shares[i].Lag, shares[i].LagUnknown = &lag, false
		}
	}
}

func taskShares(view cluster.ConnectorView, node cluster.Local) (shares []TaskShare) {
	for _, task := range view.Tasks {
		own, here := node.Tasks[view.Name][task.ID]
		switch {
		case here:
			share := TaskShare{ID: task.ID, State: own.State}
			if report, ok := health.Decode(own.Health); ok && (own.State == cluster.Running || own.State == cluster.Paused) {
				share.Health = &report
			}
			shares = append(shares, share)
		case node.Leader && task.Status.Worker == "":
			shares = append(shares, TaskShare{ID: task.ID, State: cluster.Unassigned})
		}
	}
	return shares
}

func whollyRunning(view cluster.ConnectorView) bool {
	return len(view.Tasks) > 0 && !slices.ContainsFunc(view.Tasks, func(t cluster.TaskView) bool { return t.Status.State != cluster.Running })
}

func lagOf(tasks []TaskShare) *int64 {
	if len(tasks) == 0 {
		return nil
	}
	var lag int64
	for _, task := range tasks {
		if task.Health != nil {
			lag += task.Health.LagRecords
		}
	}
	return &lag
}
