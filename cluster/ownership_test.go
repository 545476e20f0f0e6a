package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/millrace/millrace/cluster"
)

func TestALoneNodeStartsATaskWithoutWaitingForAnyTimer(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a")
		w.put(a, "c", 1)
		a.stop()
		w.wantEvents("start c/0 on a", "move c/0 on a")

		began := time.Now()
		w.run = func(ctx context.Context, task *cluster.Task) error {
			w.record("after %v", time.Since(began))
			return obey(ctx, task)
		}
		w.start("a")
		w.wantEvents("start c/0 on a", "after 0s")
	})
}

func TestAJoinAndAnExitMoveOnlyWhatTheyMust(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a")
		w.put(a, "c", 3)
		w.takeEvents()
		b := w.start("b")
		w.wantEvents("move c/0 on a", "start c/0 on b")
		w.wantStatus(a, "c", "RUNNING RUNNING@b RUNNING@a RUNNING@a")
		w.wantStatus(b, "c", "RUNNING RUNNING@b RUNNING@a RUNNING@a")

		a.stop()
		settle()
		w.wantEvents("move c/1 on a", "move c/2 on a", "start c/1 on b", "start c/2 on b")
		if a.err != nil || a.Ready() == nil || a.Live() != nil {
			w.Fatalf("after a clean stop: Run %v, Ready %v, Live %v", a.err, a.Ready(), a.Live())
		}
	})
}

func TestANodeThatIsCutOffStandsDownBeforeItsTasksMove(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a")
		w.put(a, "c", 1)
		b, old := w.start("b"), w.task()
		w.takeEvents()

		a.link.cut(true)
		if pass(5500 * time.Millisecond); old.Leased() || a.Ready() == nil {
			w.Fatal("the node still trusts its lease")
		}
		w.wantEvents()
		pass(time.Second)
		w.wantEvents("clean c/0", "start c/0 on b, unclean")

		old.SetState(cluster.Paused)
		a.link.heal()
		settle()
		w.wantEvents("lose c/0 on a")
		if err := old.Confirm(w.Context()); !errors.Is(err, cluster.ErrNotOwner) {
			w.Fatalf("the old copy is told %v", err)
		}
		w.wantStatus(a, "c", "RUNNING RUNNING@b")
		w.wantStatus(b, "c", "RUNNING RUNNING@b")
		w.check(a.Ready())
	})
}

func TestATaskThatCannotFlushDoesNotKeepItsNodeFromRejoining(t *testing.T) {
	simulate(t, func(w *world) {
		w.run = func(context.Context, *cluster.Task) error { time.Sleep(time.Hour); return nil }
		a := w.start("a")
		w.put(a, "c", 1)
		a.link.cut(true)
		pass(7 * time.Second)
		a.link.heal()
		pass(2 * time.Second)
		w.check(a.Ready())
	})
}

func TestANodeThatCanRenewButNotReadGivesUpItsLease(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		w.put(a, "c", 2)
		w.takeEvents()
		b.link.blindfold()
		w.put(a, "c", 1)
		pass(30 * time.Second)
		w.wantEvents("retire c/0 on a", "clean c/1, retired", "start c/0 on a")
		b.link.heal()
		pass(time.Second)
		w.wantEvents("lose c/1 on b")
		w.check(b.Ready())
	})
}

func TestTasksRideOutAnOutageOfTheStore(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.start("a")
		w.put(a, "c", 1)
		task := w.task()
		a.link.cut(false)
		pass(5 * time.Minute)
		changed := task.Changed()
		if task.Leased() || a.Live() != nil {
			w.Fatalf("in the outage: leased %v, live %v", task.Leased(), a.Live())
		}
		a.link.heal()
		if <-changed; !task.Leased() {
			w.Fatal("the lease does not hold again")
		}
		w.wantEvents("start c/0 on a")

		w.start("b")
		w.put(a, "d", 1)
		w.wantEvents() // The leader gives others time to come back.
		pass(cluster.LeaseTTL)
		w.wantEvents("start d/0 on b")
	})
}

func TestADrainedNodeHasNoTasksUnlessItIsTheLast(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		w.put(a, "c", 2)
		w.check(b.Drain(w.Context(), "a", true))
		settle()
		w.wantStatus(a, "c", "RUNNING RUNNING@b RUNNING@b")
		if m := b.Overview().Members; !m[0].Drained || !m[0].Leader || m[1].Drained || len(m[1].Tasks) != 2 {
			w.Fatalf("the members are %+v", m)
		}
		b.stop()
		settle()
		w.wantStatus(a, "c", "RUNNING RUNNING@a RUNNING@a")
		w.check(w.start("b").Drain(w.Context(), "a", false))
		settle()
		w.wantStatus(a, "c", "RUNNING RUNNING@a RUNNING@b")
		if err := a.Drain(w.Context(), "nobody", true); !errors.Is(err, cluster.ErrNotFound) {
			w.Fatalf("draining a stranger: %v", err)
		}
	})
}

func TestAStoppedConnectorIsReleasedOnlyAfterItsDeadTasksAreCleanedUp(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		w.put(a, "c", 2)
		if _, err := a.AwaitReleased(w.Context(), "c"); !errors.Is(err, cluster.ErrNotStopped) {
			w.Fatalf("a running connector: %v", err)
		}
		w.takeEvents()
		b.link.cut(true)
		w.update(a, "c", func(c *cluster.Connector) { c.Target = cluster.TargetStopped })
		w.wantStatus(a, "c", "RUNNING UNASSIGNED@ RUNNING@b")
		_, err := a.AwaitReleased(w.Context(), "c")
		w.check(err)
		w.wantEvents("retire c/0 on a", "clean c/1, retired")
		w.wantStatus(a, "c", "STOPPED")
	})
}

// The world itself fails this test if two copies of a task ever run.
func TestAnyRunOfFaultsEndsWithOneCopyOfEachTaskOnTheNewestConfig(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, func(w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				steady := w.start("steady")
				others := []*node{w.start("0"), w.start("1"), w.start("2")}
				for range 40 {
					disturb(w, random, steady, others)
					time.Sleep(time.Duration(random.IntN(4)*random.IntN(4)*random.IntN(100)) * time.Millisecond)
				}
				pass(10 * time.Second)
				for _, n := range others {
					n.link.unsure.Store(false)
					n.link.heal()
				}
				pass(20 * time.Second)
				wantConverged(w, append(others, steady))
			})
		})
	}
}

func disturb(w *world, random *rand.Rand, steady *node, others []*node) {
	i, name := random.IntN(len(others)), fmt.Sprint("c", random.IntN(3))
	n, tasks := others[i], strconv.Itoa(1+random.IntN(5))
	change := func(edit func(*cluster.Connector)) {
		_, err := steady.Update(w.Context(), name, func(c *cluster.Connector) error {
			if !c.Exists() {
				c.Config["tasks"] = tasks
			}
			edit(c)
			return nil
		})
		w.check(err)
	}
	switch random.IntN(9) {
	case 0, 1:
		change(func(c *cluster.Connector) { c.Config["tasks"] = tasks })
	case 2:
		change(func(c *cluster.Connector) { c.Restarts.AllTasks++ })
	case 3:
		targets := []cluster.Target{cluster.TargetStopped, cluster.TargetRunning}
		change(func(c *cluster.Connector) { c.Target = targets[random.IntN(2)] })
	case 4:
		if err := steady.Delete(w.Context(), name); !errors.Is(err, cluster.ErrNotFound) {
			w.check(err)
		}
	case 5:
		n.stop()
		others[i] = w.start(n.worker)
	case 6:
		if n.link.Sync(w.Context()) == nil {
			n.link.cut(true)
			time.AfterFunc(7*time.Second, n.link.heal)
		}
	case 7:
		n.link.unsure.Store(random.IntN(2) == 0)
	case 8:
		if random.IntN(3) == 0 { // so that leadership moves too
			steady.stop()
			*steady = *w.start("steady")
		}
	}
}

func wantConverged(w *world, nodes []*node) {
	tasks := 0
	for _, view := range nodes[0].Connectors() {
		want, _ := strconv.Atoi(view.Config["tasks"])
		if view.Target == cluster.TargetStopped {
			want = 0
		}
		tasks += want
		for _, n := range nodes {
			seen, _ := n.Connector(view.Name)
			stale := slices.ContainsFunc(seen.Tasks, func(t cluster.TaskView) bool {
				return t.Status.State != cluster.Running || t.Config["tasks"] != view.Config["tasks"]
			})
			if len(seen.Tasks) != want || stale {
				w.Fatalf("%s shows %+v", n.worker, seen)
			}
		}
	}
	w.locked(func() {
		if len(w.running) != tasks {
			w.Errorf("%d tasks are running, want %d", len(w.running), tasks)
		}
	})
}
