package control

import (
	"context"
	"maps"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/internal/access"
	"github.com/millrace/millrace/internal/health"
)

// Info is a connector's config and tasks, as Kafka Connect shapes them.
type Info struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
	Tasks  []TaskID          `json:"tasks"`
	// Type is source, sink or unknown.
	Type string `json:"type"`
}

// TaskID names a task.
type TaskID struct {
	Connector string `json:"connector"`
	Task      int    `json:"task"`
}

// TaskInfo is a task and the config that it runs.
type TaskInfo struct {
	ID     TaskID            `json:"id"`
	Config map[string]string `json:"config"`
}

// Status is the state of a connector and of its tasks.
type Status struct {
	Name      string       `json:"name"`
	Connector State        `json:"connector"`
	Tasks     []TaskStatus `json:"tasks"`
	Type      string       `json:"type"`
}

// State is the state of a connector or task.
type State struct {
	State  cluster.State `json:"state"`
	Worker string        `json:"worker_id"`
	// Version is the plugin's, and nil while nothing runs it.
	Version *string `json:"version"`
	Trace   string  `json:"trace,omitempty"`
}

// TaskStatus is the state of a task.
type TaskStatus struct {
	ID int `json:"id"`
	State
}

// Health is how a connector is doing: the sum of the tasks that run. Report is
// nil if none does.
type Health struct {
	*health.Report
	Tasks []TaskHealth `json:"tasks"`
}

// TaskHealth is how one running task is doing.
type TaskHealth struct {
	ID int `json:"id"`
	health.Report
}

// Expand chooses the parts of a [Summary].
type Expand struct {
	Status, Info, Health bool
	// Effective makes Info's config the one that tasks run: what was sent, with the
	// defaults and the capacity that a managed API keeps beside it.
	Effective bool
}

// Summary is the chosen parts of what is known of a connector.
type Summary struct {
	Name   string  `json:"-"`
	Class  string  `json:"-"`
	Status *Status `json:"status,omitempty"`
	Info   *Info   `json:"info,omitempty"`
	Health *Health `json:"health,omitempty"`
}

// List returns all connectors that the caller may see, at one moment, sorted by name.
func (s *Service) List(ctx context.Context, expand Expand) ([]Summary, error) {
	if err := s.AllowSome(ctx, access.Viewer); err != nil {
		return nil, err
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	views, caller := s.config.Node.Connectors(), access.From(ctx)
	summaries := make([]Summary, 0, len(views))
	for _, view := range views {
		if caller.May(access.Viewer, view.Name) {
			summaries = append(summaries, s.summary(ctx, *view, expand))
		}
	}
	return summaries, nil
}

// Describe returns one connector.
func (s *Service) Describe(ctx context.Context, name string, expand Expand) (Summary, error) {
	view, err := s.view(ctx, name)
	if err != nil {
		return Summary{}, err
	}
	return s.summary(ctx, view, expand), nil
}

func (s *Service) summary(ctx context.Context, view cluster.ConnectorView, expand Expand) Summary {
	summary := Summary{Name: view.Name, Class: view.Class}
	if expand.Status {
		summary.Status = new(s.status(view))
	}
	if expand.Info {
		if summary.Info = new(s.info(ctx, view)); expand.Effective {
			summary.Info.Config = s.shown(ctx, view.Config)
		}
	}
	if expand.Health {
		summary.Health = new(healthOf(view))
	}
	return summary
}

// typeOf goes by the config, which is known before the leader has planned it.
func (s *Service) typeOf(view cluster.ConnectorView) string {
	if entry, err := s.config.Builder.FindConnector(view.Class); err == nil {
		return string(entry.Type)
	}
	if view.Type == "" {
		return "unknown"
	}
	return string(view.Type)
}

func (s *Service) info(ctx context.Context, view cluster.ConnectorView) Info {
	info := Info{Name: view.Name, Config: s.shown(ctx, view.Sent()), Tasks: []TaskID{}, Type: s.typeOf(view)}
	for _, task := range wantedTasks(view) {
		info.Tasks = append(info.Tasks, TaskID{view.Name, task.ID})
	}
	return info
}

// wantedTasks leaves out the tasks of a stopped connector, which may still be flushing.
func wantedTasks(view cluster.ConnectorView) []cluster.TaskView {
	if view.Target == cluster.TargetStopped {
		return nil
	}
	return view.Tasks
}

func (s *Service) status(view cluster.ConnectorView) Status {
	stateOf := func(status cluster.Status) State {
		state := State{State: status.State, Worker: status.Worker, Trace: status.Trace}
		if status.State != cluster.Unassigned {
			state.Version = &s.config.Version
		}
		return state
	}
	status := Status{Name: view.Name, Connector: stateOf(view.Status), Tasks: make([]TaskStatus, len(view.Tasks)), Type: s.typeOf(view)}
	for i, task := range view.Tasks {
		status.Tasks[i] = TaskStatus{task.ID, stateOf(task.Status)}
	}
	return status
}

func healthOf(view cluster.ConnectorView) Health {
	all := Health{Tasks: []TaskHealth{}}
	var reports []health.Report
	for _, task := range view.Tasks {
		// The last report of a task that has failed or lost its owner is no longer true.
		running := task.Status.State == cluster.Running || task.Status.State == cluster.Paused
		if report, ok := health.Decode(task.Health); ok && running {
			reports, all.Tasks = append(reports, report), append(all.Tasks, TaskHealth{task.ID, report})
		}
	}
	if len(reports) > 0 {
		all.Report = new(health.Combine(reports))
	}
	return all
}

// Tasks returns a connector's tasks with their configs.
func (s *Service) Tasks(ctx context.Context, name string) ([]TaskInfo, error) {
	view, err := s.view(ctx, name)
	if err != nil {
		return nil, err
	}
	tasks := []TaskInfo{}
	for _, task := range wantedTasks(view) {
		config := map[string]string{}
		maps.Copy(config, task.Config)
		maps.Copy(config, task.Overlay)
		tasks = append(tasks, TaskInfo{TaskID{name, task.ID}, s.shown(ctx, config)})
	}
	return tasks, nil
}

// TaskStatus returns the state of one task.
func (s *Service) TaskStatus(ctx context.Context, name string, id int) (TaskStatus, error) {
	view, err := s.view(ctx, name)
	if err != nil {
		return TaskStatus{}, err
	}
	if id < 0 || id >= len(view.Tasks) {
		return TaskStatus{}, noTask(name, id)
	}
	return s.status(view).Tasks[id], nil
}

func noTask(name string, id int) error { return refuse(ErrNotFound, "Unknown task: %s-%d", name, id) }

// Topics returns the topics that have carried a connector's records since the
// last reset. As in Kafka Connect, an unknown connector has none.
func (s *Service) Topics(ctx context.Context, name string) ([]string, error) {
	if err := s.Allow(ctx, access.Viewer, name); err != nil {
		return nil, err
	}
	if !s.config.TopicTracking {
		return nil, refuse(ErrForbidden, "Topic tracking is disabled.")
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	view, _ := s.config.Node.Connector(name)
	return append([]string{}, view.Topics...), nil
}
