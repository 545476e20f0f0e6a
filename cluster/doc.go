// Package cluster is Millrace's control plane: it keeps what users asked for,
// decides which node runs which task, and starts and stops tasks to match.
//
// It knows nothing of records. A [Store] gives it versioned records and
// membership, and a [Runner] does the work. There are three kinds of writer:
//
//   - Any node writes a [Connector], by compare-and-set.
//   - The leader writes each connector's assignment: its tasks, and the lease
//     that owns each. A task changes hands only when its owner has released it
//     or the owner's lease has ended.
//   - Each node publishes the status of the tasks it owns, apart from the rest.
//
// Every node mirrors all three, so any node answers any question and none
// forwards a call.
package cluster
