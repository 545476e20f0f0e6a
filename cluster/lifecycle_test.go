package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/cluster"
)

type permanentError struct{ error }

func (permanentError) Permanent() bool { return true }

func TestPauseAndNewInputReachATaskWithoutRestartingIt(t *testing.T) {
	simulate(t, func(w *world) {
		var partitions atomic.Int32
		partitions.Store(1)
		w.plan = func(cluster.Connector) (cluster.Plan, error) {
			n := int(partitions.Load())
			return cluster.Plan{Type: cluster.Sink, Tasks: make([]map[string]string, n), Input: strings.Repeat("p", n)}, nil
		}
		a := w.start("a")
		w.put(a, "c", 1)
		w.update(a, "c", func(c *cluster.Connector) { c.Target = cluster.TargetPaused })
		w.wantStatus(a, "c", "PAUSED PAUSED@a")

		task := w.task()
		changed := task.Changed()
		partitions.Store(2)
		if <-changed; task.Input() != "pp" {
			w.Fatalf("the input is %q", task.Input())
		}
		w.update(a, "c", func(c *cluster.Connector) { c.Target = cluster.TargetRunning })
		w.wantStatus(a, "c", "RUNNING RUNNING@a RUNNING@a")
		w.wantEvents("start c/0 on a", "start c/1 on a")
	})
}

func TestRestartsTouchOnlyWhatTheyName(t *testing.T) {
	simulate(t, func(w *world) {
		w.run = func(ctx context.Context, task *cluster.Task) error {
			if task.ID == 1 {
				return permanentError{errors.New("wrong password")}
			}
			return obey(ctx, task)
		}
		a := w.start("a")
		w.put(a, "c", 2)
		w.put(a, "c", 2)
		w.update(a, "c", func(c *cluster.Connector) { c.Restarts.Connector++ })
		pass(time.Hour)
		w.wantEvents("start c/0 on a", "start c/1 on a")
		if view, _ := a.Connector("c"); view.Tasks[1].Status != (cluster.Status{State: cluster.Failed, Worker: "a", Trace: "wrong password"}) {
			w.Fatalf("the failed task is %+v", view.Tasks[1])
		}

		w.update(a, "c", func(c *cluster.Connector) { c.Restarts.FailedTasks++ })
		w.wantEvents("start c/1 on a, unclean")
		w.update(a, "c", func(c *cluster.Connector) { c.Restarts.Task[0]++ })
		w.wantEvents("retire c/0 on a", "start c/0 on a")
		w.locked(func() { w.run = nil })
		w.update(a, "c", func(c *cluster.Connector) { c.Restarts.AllTasks++ })
		w.wantEvents("retire c/0 on a", "start c/0 on a", "start c/1 on a, unclean")
		w.wantStatus(a, "c", "RUNNING RUNNING@a RUNNING@a")
	})
}

func TestATaskThatPanicsIsFailedAndRestartsWithBackOff(t *testing.T) {
	simulate(t, func(w *world) {
		w.run = func(context.Context, *cluster.Task) error { panic("oops") }
		a := w.start("a")
		w.put(a, "c", 1)
		pass(time.Minute)
		if starts := len(w.takeEvents()); starts != 7 {
			w.Fatalf("it started %d times in a minute, want 7", starts)
		}
		if view, _ := a.Connector("c"); !strings.HasPrefix(view.Tasks[0].Status.Trace, "panic: oops") {
			w.Fatalf("the task is %+v", view.Tasks[0])
		}
		w.locked(func() { w.run = nil })
		pass(time.Minute)
		w.wantStatus(a, "c", "RUNNING RUNNING@a")
	})
}

func TestATaskMayAskForAQuietRestart(t *testing.T) {
	simulate(t, func(w *world) {
		w.run = func(context.Context, *cluster.Task) error {
			w.locked(func() { w.run = nil })
			return cluster.ErrRestart
		}
		a := w.start("a")
		w.put(a, "c", 1)
		w.wantEvents("start c/0 on a", "start c/0 on a")
		w.wantStatus(a, "c", "RUNNING RUNNING@a")
	})
}

func TestATaskThatWillNotStopIsAbandoned(t *testing.T) {
	simulate(t, func(w *world) {
		w.run = func(context.Context, *cluster.Task) error { time.Sleep(time.Hour); return nil }
		a := w.start("a")
		w.put(a, "hung", 1)
		hung := w.task()
		w.locked(func() { w.run = nil })
		w.put(a, "hung", 2)
		w.put(a, "other", 1)
		w.wantEvents("start hung/0 on a", "start other/0 on a")

		pass(10 * time.Second)
		w.wantEvents("clean hung/0, retired", "start hung/0 on a, unclean", "start hung/1 on a")
		if hung.SetState(cluster.Paused); hung.Leased() {
			w.Fatal("the abandoned run may still send")
		}
		settle()
		w.wantStatus(a, "hung", "RUNNING RUNNING@a RUNNING@a")
	})
}

func TestAPlanThatFailsLeavesTheOldTasksRunning(t *testing.T) {
	for want, plan := range map[string]func(cluster.Connector) (cluster.Plan, error){
		"no such table": func(cluster.Connector) (cluster.Plan, error) { return cluster.Plan{}, errors.New("no such table") },
		"panic: oops":   func(cluster.Connector) (cluster.Plan, error) { panic("oops") },
		"within 30s":    func(cluster.Connector) (cluster.Plan, error) { time.Sleep(time.Hour); return cluster.Plan{}, nil },
		"lower tasks.max": func(cluster.Connector) (cluster.Plan, error) {
			return cluster.Plan{Tasks: make([]map[string]string, 5000)}, nil
		},
	} {
		simulate(t, func(w *world) {
			a := w.start("a")
			w.put(a, "c", 1)
			w.locked(func() { w.plan = plan })
			w.put(a, "c", 2)
			pass(31 * time.Second)
			w.wantStatus(a, "c", "FAILED RUNNING@a")
			w.wantEvents("start c/0 on a")
			if view, _ := a.Connector("c"); !strings.Contains(view.Status.Trace, want) {
				w.Fatalf("the trace is %q, want %q in it", view.Status.Trace, want)
			}
			w.locked(func() { w.plan = nil })
			pass(time.Minute)
			w.wantStatus(a, "c", "RUNNING RUNNING@a RUNNING@a")
		})
	}
}

func TestOtherTasksWaitUntilTheFirstHasMetAnOffsetRequest(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a")
		w.update(a, "c", func(c *cluster.Connector) {
			c.Config["tasks"], c.OffsetRequest = "2", json.RawMessage(`{"reset": true}`)
		})
		w.wantEvents("start c/0 on a")
		task := w.task()
		if string(task.OffsetRequest()) != `{"reset":true}` {
			w.Fatalf("the request is %s", task.OffsetRequest())
		}
		w.check(task.ClearOffsetRequest(w.Context(), task.OffsetRequest()))
		settle()
		w.wantEvents("start c/1 on a")
	})
}

func TestActiveTopicsOutlastTasksButNotAResetOrADelete(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a")
		want := func(topics ...string) {
			w.Helper()
			settle()
			if view, _ := a.Connector("c"); !slices.Equal(view.Topics, topics) {
				w.Fatalf("the topics are %v, want %v", view.Topics, topics)
			}
		}
		w.put(a, "c", 1)
		w.task().Carried("y")
		w.task().Carried("x")
		want("x", "y")
		w.update(a, "c", func(c *cluster.Connector) { c.TopicResets++ })
		want()
		w.task().Carried("y")
		w.update(a, "c", func(c *cluster.Connector) { c.Target = cluster.TargetStopped })
		want("y")
		w.check(a.Delete(w.Context(), "c"))
		w.put(a, "c", 1)
		want()
	})
}

func TestALogLevelReachesRunningNodesOnly(t *testing.T) {
	simulate(t, func(w *world) {
		listen := func(n *node) *node {
			n.OnLogLevel(func(logger, level string) { w.record("%s: %s=%s", n.worker, logger, level) })
			return n
		}
		a := listen(w.start("a"))
		w.check(a.SetLogLevel(w.Context(), "root", "DEBUG"))
		w.check(listen(w.start("b")).SetLogLevel(w.Context(), "api", "WARN"))
		w.wantEvents("a: root=DEBUG", "a: api=WARN", "b: api=WARN")
	})
}
