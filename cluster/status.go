package cluster

import "encoding/json"

// State is one of Kafka Connect's states of a connector or task.
type State string

// The states. Only a connector can be Stopped.
const (
	Unassigned State = "UNASSIGNED"
	Running    State = "RUNNING"
	Paused     State = "PAUSED"
	Failed     State = "FAILED"
	Restarting State = "RESTARTING"
	Stopped    State = "STOPPED"
)

// Status is the state of a connector or task, and the node that answers for it.
type Status struct {
	State State
	// Worker is a task's owner, or for a connector the leader. It is empty while
	// there is none.
	Worker string
	// Trace says why the state is Failed.
	Trace string
}

// ConnectorView is a connector and all that is known of it at one moment. Readers
// share it and all that it points to, so nobody may change them.
type ConnectorView struct {
	Connector
	// Class is Config's connector.class. Looking it up in each of a thousand maps
	// would take most of a list's time.
	Class string
	// Type is empty until the connector has been planned.
	Type Type
	// Planned is the config of the plan in force, which follows Config within
	// moments unless planning fails. Memo is its [Scaler]'s.
	Planned map[string]string
	Memo    string
	// Status is Stopped only once every task has been released.
	Status Status
	// Tasks is indexed by task id.
	Tasks []TaskView
	// Topics, sorted, have carried a record since the last reset.
	Topics []string
}

// TaskView is one task of a [ConnectorView].
type TaskView struct {
	ID int
	// Config is the connector's config as this task runs it, and Overlay is what
	// the plan lays over it.
	Config, Overlay map[string]string
	Status          Status
	// Health is the task's last [Task.Report], or nil.
	Health json.RawMessage
}

// TaskID names a task.
type TaskID struct {
	Connector string
	Task      int
}

// Overview describes the cluster.
type Overview struct {
	// Store is the store's name.
	Store string
	// Members is sorted by worker id.
	Members []MemberView
}

// MemberView is a member and the tasks that it owns.
type MemberView struct {
	Member
	Leader, Drained bool
	Tasks           []TaskID
}
