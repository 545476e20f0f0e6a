package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/plan"
)

const longestName = 1000

// NewConnector is a request to create a connector.
type NewConnector struct {
	Name   string
	Config map[string]string
	// InitialState is RUNNING, PAUSED or STOPPED in any letter case; empty is RUNNING.
	InitialState string
}

// Create makes a connector under a name that is not in use.
func (s *Service) Create(ctx context.Context, request NewConnector) (Info, error) {
	target, ok := map[string]cluster.Target{
		"": cluster.TargetRunning, "RUNNING": cluster.TargetRunning, "PAUSED": cluster.TargetPaused, "STOPPED": cluster.TargetStopped,
	}[strings.ToUpper(request.InitialState)]
	if !ok {
		return Info{}, refuse(ErrInvalid, "initial_state %.200q is not one of RUNNING, PAUSED and STOPPED", request.InitialState)
	}
	name := strings.TrimSpace(request.Name)
	return s.configure(ctx, name,
		func(map[string]string) (map[string]string, error) { return s.withSecrets(ctx, request.Config, nil) },
		func(c *cluster.Connector) error {
			if c.Exists() {
				return refuse(ErrConflict, "Connector %s already exists", name)
			}
			c.Target = target
			return nil
		})
}

// Put creates a connector or replaces its config, and keeps its state. If the
// config is the stored one, nothing is written and nothing restarts.
func (s *Service) Put(ctx context.Context, name string, config map[string]string) (info Info, created bool, err error) {
	info, err = s.configure(ctx, name,
		func(stored map[string]string) (map[string]string, error) { return s.withSecrets(ctx, config, stored) },
		func(c *cluster.Connector) error {
			created = !c.Exists()
			return nil
		})
	return info, created, err
}

// Patch changes some keys of a config, and removes those that are null.
func (s *Service) Patch(ctx context.Context, name string, patch Flat) (Info, error) {
	return s.configure(ctx, name, func(stored map[string]string) (map[string]string, error) {
		if len(stored) == 0 {
			return nil, noConnector(name)
		}
		// Patching what the caller can see holds a patch to the same rules as a PUT.
		config := maps.Clone(s.shown(ctx, stored))
		for key, value := range patch {
			if delete(config, key); value != nil {
				config[key] = *value
			}
		}
		return s.withSecrets(ctx, config, stored)
	}, func(*cluster.Connector) error { return nil })
}

// errOvertaken means that the stored config changed during validation.
var errOvertaken = refusal{ErrConflict, "The connector was changed by another request"}

// configure stores the config that derive makes from the stored one, which is
// empty for a new connector.
func (s *Service) configure(ctx context.Context, name string,
	derive func(stored map[string]string) (map[string]string, error), admit func(*cluster.Connector) error,
) (info Info, err error) {
	act := operate("configure", name)
	err = s.Audited(ctx, act, func() error {
		view, err := s.validateAndStore(ctx, act, revision{derive: derive, admit: admit})
		if err == nil {
			info = s.info(ctx, view)
		}
		return err
	})
	return info, err
}

// revision is a change of config, in three steps.
type revision struct {
	// derive returns the config as the caller sends it, given the one sent before.
	derive func(stored map[string]string) (map[string]string, error)
	// manage is a managed API's part, and nil for a call of Kafka Connect's. c is as it was before.
	manage func(c cluster.Connector, sent map[string]string, m *management) error
	// admit, if set, has the last word on a connector whose config is valid.
	admit func(*cluster.Connector) error
}

// validateAndStore validates outside the compare-and-set, as that may be slow,
// and again if another write changes what derive gives.
func (s *Service) validateAndStore(ctx context.Context, act *Act, change revision) (view cluster.ConnectorView, err error) {
	name := act.Connector
	for {
		if err := s.catchUp(ctx); err != nil {
			return view, err
		}
		view, _ = s.config.Node.Connector(name)
		before := view.Config
		draft, err := s.revised(name, view.Connector, change)
		if err != nil {
			return view, err
		}
		act.describe(before, draft.Config)
		report := s.check(ctx, draft.Config)
		if len(report.Problems) > 0 {
			return view, plan.Invalid(report.Problems)
		}
		view.Class = draft.Config["connector.class"]
		err = s.write(ctx, name, func(ctx context.Context) (err error) {
			view.Connector, err = s.config.Node.Update(ctx, name, func(c *cluster.Connector) error {
				again, err := s.revised(name, *c, change)
				if err != nil || !maps.Equal(again.Config, draft.Config) {
					return errOvertaken
				}
				*c = again
				if report.Plan.Sink != nil {
					c.OffsetRequest = nil // no sink carries it out, and it holds back all tasks but the first
				}
				if change.admit == nil {
					return nil
				}
				return change.admit(c)
			})
			return err
		})
		if errors.Is(err, errOvertaken) {
			continue
		}
		if err == nil {
			s.logNewWarnings(name, report.Warnings, before)
		}
		return view, err
	}
}

// logNewWarnings leaves out those that the config had before, as operators send
// theirs again every few seconds.
func (s *Service) logNewWarnings(name string, warnings []connector.Problem, before map[string]string) {
	if len(warnings) > 0 && len(before) > 0 {
		known := s.config.Builder.Validate(before).Warnings
		warnings = slices.DeleteFunc(warnings, func(p connector.Problem) bool { return slices.Contains(known, p) })
	}
	for _, warning := range warnings {
		s.config.Log.Warn(warning.Error(), "connector", name)
	}
}

// withName adds the connector's name to a config that the caller may change.
func withName(config map[string]string, name string) (map[string]string, error) {
	switch given, ok := config["name"]; {
	case strings.TrimSpace(name) == "":
		return nil, refuse(ErrInvalid, "A connector needs a name: give it in the field name, beside config")
	case len(name) > longestName || strings.ContainsFunc(name, unicode.IsControl) || strings.ToValidUTF8(name, "") != name:
		return nil, refuse(ErrInvalid, "A connector's name is at most %d bytes of UTF-8, with no control characters", longestName)
	case ok && given != name:
		return nil, refuse(ErrInvalid, "Connector name configuration (%s) doesn't match connector name in the URL (%s)", given, name)
	}
	config["name"] = name
	return config, nil
}
