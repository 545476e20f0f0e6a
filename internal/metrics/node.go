package metrics

import (
	"github.com/millrace/millrace/internal/control"
)

// node adds the series that name no connector.
func (out *series) node(share control.Share, about control.About, ready bool) {
	node := share.Node
	connectors, tasks := oneIf(node.Leader)*float64(len(share.Connectors)), 0.0
	for _, own := range node.Tasks {
		tasks += float64(len(own))
	}
	out.gauge("millrace_build_info", "1, with the node's version.")(1, newLabel("commit", about.Commit), newLabel("version", about.Version))
	out.gauge("millrace_node_ready", "1 if the node holds a lease and follows the store.")(oneIf(ready))
	out.gauge("millrace_node_leader", "1 on the node that places tasks.")(oneIf(node.Leader))
	out.gauge("millrace_cluster_members", "Members of the cluster, as this node sees it.")(float64(node.Members))
	out.counter("millrace_task_failures_total", "Runs of a task that have failed on this node.")(float64(node.TaskFailures))

	const connectorsHelp, tasksHelp = "Connectors that this node answers for: on the leader, all.", "Tasks on this node."
	out.gauge("kafka_connect_worker_connector_count", connectorsHelp)(connectors)
	out.gauge("kafka_connect_coordinator_assigned_connectors", connectorsHelp)(connectors)
	out.gauge("kafka_connect_worker_task_count", tasksHelp)(tasks)
	out.gauge("kafka_connect_coordinator_assigned_tasks", tasksHelp)(tasks)
	out.gauge("kafka_connect_worker_rebalance_rebalancing", "1 while any task of the cluster is between nodes.")(oneIf(node.Rebalancing))
	out.counter("kafka_connect_worker_rebalance_completed_rebalances_total", "Changes of members that this node has seen.")(float64(node.Rebalances))
}
