package connector

import "errors"

// The runtime acts on the class of an error, wherever in its chain the class
// was given; the outermost class wins.
//
//   - A bad record is marked with [Batch.Reject], or is any unclassed error of
//     a converter or transform. errors.tolerance decides what happens.
//   - A [Transient] error is retried with back-off and never costs a record.
//   - Any other error fails the task, which restarts from its committed offsets
//     with back-off, unless the error is [Permanent].
type classed struct {
	error
	permanent bool
}

func (e *classed) Unwrap() error   { return e.error }
func (e *classed) Permanent() bool { return e.permanent }

// Transient marks err as an outage that will pass: the same call will be made
// again. It returns nil for nil.
func Transient(err error) error { return classify(err, false) }

// Permanent marks err as one that only a person can cure, so the failed task
// is not restarted. Its text should name the cure. It returns nil for nil.
func Permanent(err error) error { return classify(err, true) }

func classify(err error, permanent bool) error {
	if err == nil {
		return nil
	}
	return &classed{err, permanent}
}

// IsTransient reports whether err was marked by [Transient].
func IsTransient(err error) bool {
	class, ok := errors.AsType[*classed](err)
	return ok && !class.permanent
}

// IsPermanent reports whether err was marked by [Permanent].
func IsPermanent(err error) bool {
	class, ok := errors.AsType[*classed](err)
	return ok && class.permanent
}
