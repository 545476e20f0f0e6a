package task

import (
	"context"
	"errors"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/health"
)

// errComplete is why a job, replay or preview that has succeeded stops.
var errComplete = errors.New("the job is complete")

// once runs work as the whole of a task, and returns nil only if work did. A failure
// that is no outage is permanent, as nothing restarts such a task.
func (t *task) once(work, closer func() error) error {
	t.spawn(func() error {
		if err := work(); err != nil {
			return err
		}
		return errComplete
	})
	t.await(t.StopTimeout * 6 / 10)
	t.closeConnector(closer)
	switch err := t.result(); {
	case errors.Is(err, errComplete):
		return nil
	case err == nil:
		return context.Cause(t.running)
	case connector.IsTransient(err), errors.Is(err, errGaveUp), errors.Is(err, errHung), errors.Is(err, context.DeadlineExceeded):
		return err
	default:
		return connector.Permanent(err)
	}
}

// soleOwner is the owner of a task that nobody can pause or take over.
type soleOwner struct{ report func(health.Report) }

func (soleOwner) Leased() bool                  { return true }
func (soleOwner) Paused() bool                  { return false }
func (soleOwner) Input() string                 { return "" }
func (soleOwner) Changed() <-chan struct{}      { return nil }
func (soleOwner) Started(bool)                  {}
func (soleOwner) Carried(string)                {}
func (soleOwner) Pin(_, _ string) bool          { return true }
func (o soleOwner) Report(report health.Report) { o.report(report) }
