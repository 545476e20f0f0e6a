package control

import (
	"context"
	"errors"

	"github.com/millrace/millrace/cluster"
)

// Delete removes a connector. Its offsets stay.
func (s *Service) Delete(ctx context.Context, name string) error {
	return s.write(ctx, name, func(ctx context.Context) error { return s.config.Node.Delete(ctx, name) })
}

// SetTarget pauses, resumes or stops a connector, and returns before its tasks have followed.
func (s *Service) SetTarget(ctx context.Context, name string, target cluster.Target) error {
	return s.update(ctx, name, func(c *cluster.Connector) error {
		c.Target = target
		return nil
	})
}

// Restart plans a connector again, and with includeTasks restarts its tasks;
// onlyFailed leaves alone whatever has not failed. The result shows what restarts.
func (s *Service) Restart(ctx context.Context, name string, includeTasks, onlyFailed bool) (Status, error) {
	view, err := s.view(ctx, name)
	if err != nil {
		return Status{}, err
	}
	status := s.status(view)
	restarts := func(state *State) bool {
		if onlyFailed && state.State != cluster.Failed {
			return false
		}
		state.State = cluster.Restarting
		return true
	}
	itself, anyTask := restarts(&status.Connector), false
	for i := range status.Tasks {
		anyTask = includeTasks && restarts(&status.Tasks[i].State) || anyTask
	}
	return status, s.update(ctx, name, func(c *cluster.Connector) error {
		if itself {
			c.Restarts.Connector++
		}
		if anyTask && onlyFailed {
			c.Restarts.FailedTasks++
		} else if anyTask {
			c.Restarts.AllTasks++
		}
		return nil
	})
}

// RestartTask restarts one task.
func (s *Service) RestartTask(ctx context.Context, name string, id int) error {
	view, err := s.view(ctx, name)
	if err != nil {
		return err
	}
	if id < 0 || id >= len(wantedTasks(view)) {
		return noTask(name, id)
	}
	return s.update(ctx, name, func(c *cluster.Connector) error {
		c.Restarts.Task[id]++
		return nil
	})
}

// ResetTopics empties what [Service.Topics] returns.
func (s *Service) ResetTopics(ctx context.Context, name string) error {
	switch {
	case !s.config.TopicTracking:
		return refuse(ErrForbidden, "Topic tracking is disabled.")
	case !s.config.TopicTrackingReset:
		return refuse(ErrForbidden, "Topic tracking reset is disabled.")
	}
	err := s.update(ctx, name, func(c *cluster.Connector) error {
		c.TopicResets++
		return nil
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
