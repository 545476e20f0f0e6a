package task

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// gate is what every attempt to send records passes, retries included. It is
// shut while the task is paused or may have a successor.
type gate struct {
	owner Owner
	// vouch, if set, can find out that the task has no successor although the
	// node's lease is in doubt.
	vouch  func(context.Context) bool
	width  int64
	inside *semaphore.Weighted
}

func newGate(owner Owner, width int, vouch func(context.Context) bool) *gate {
	return &gate{owner, vouch, int64(width), semaphore.NewWeighted(int64(width))}
}

// pass runs send once the gate is open. The end of ctx only stops it waiting.
func (g *gate) pass(ctx context.Context, send func() error) error {
	for {
		changed := g.owner.Changed()
		var askAgain <-chan time.Time
		if !g.owner.Paused() {
			if sent, err := g.try(ctx, send); sent || err != nil {
				return err
			}
			askAgain = time.After(500 * time.Millisecond)
		}
		select {
		case <-changed:
		case <-askAgain:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g *gate) try(ctx context.Context, send func() error) (sent bool, err error) {
	if !g.inside.TryAcquire(1) {
		if err := g.inside.Acquire(ctx, 1); err != nil {
			return false, err
		}
	}
	defer g.inside.Release(1)
	if g.owner.Paused() || !g.owned(ctx) {
		return false, nil
	}
	return true, send()
}

func (g *gate) owned(ctx context.Context) bool {
	return g.owner.Leased() || g.vouch != nil && g.vouch(ctx)
}

// drain waits for the attempts that are under way.
func (g *gate) drain(ctx context.Context) error {
	if err := g.inside.Acquire(ctx, g.width); err != nil {
		return err
	}
	g.inside.Release(g.width)
	return nil
}

// showPauses keeps the task's state true until ctx ends: it shows as paused only
// once nothing is being sent.
func (g *gate) showPauses(ctx context.Context) error {
	for {
		changed := g.owner.Changed()
		paused := g.owner.Paused()
		if paused {
			if err := g.drain(ctx); err != nil {
				return err
			}
		}
		g.owner.Started(paused)
		if _, err := receive(ctx, changed); err != nil {
			return err
		}
	}
}
