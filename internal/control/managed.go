package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/access"
	"github.com/millrace/millrace/internal/kafka"
)

// Ref names a connector or a resource, and no later one of the same name.
type Ref struct{ Name, ID string }

// Managed is any connector, as a managed API such as MSK Connect's shows it.
type Managed struct {
	Ref
	Created time.Time
	// Version changes with the config or the capacity, through any API.
	Version string
	// Config is as it was sent. Lists leave it out.
	Config   map[string]string
	Capacity Capacity
	Tasks    int
	Target   cluster.Target
	// Starting is true until a new connector's tasks first run.
	Starting bool
	// Failure is why the connector or a task has failed.
	Failure string
	// Notes say what is not as it was asked for.
	Notes      []string
	Kafka      KafkaLink
	Tags       map[string]string
	Details    json.RawMessage
	Operations []Operation
}

// KafkaLink says where and how a connector reaches Kafka.
type KafkaLink struct{ Servers, Protocol, Mechanism string }

// NewManaged is a request to create a connector with a capacity and defaults.
type NewManaged struct {
	Name     string
	Config   map[string]string
	Capacity Capacity
	// Worker is the worker configuration that gives the defaults. With none, both
	// converters default to StringConverter.
	Worker  *Ref
	Plugins []Ref
	Tags    map[string]string
	// Details is kept for the adapter, and must hold no secret.
	Details json.RawMessage
}

// CreateManaged makes a connector under a name that is not in use.
func (s *Service) CreateManaged(ctx context.Context, request NewManaged) (ref Ref, err error) {
	_, named := request.Config["name"]
	fresh := management{Capacity: &request.Capacity, Unnamed: !named, Tags: request.Tags, Details: request.Details}
	act := operate("create", request.Name)
	err = s.Audited(ctx, act, func() error {
		if err := s.useResources(ctx, request, &fresh); err != nil {
			return err
		}
		stored, err := s.validateAndStore(ctx, act, revision{
			derive: func(map[string]string) (map[string]string, error) { return s.withSecrets(ctx, request.Config, nil) },
			manage: func(c cluster.Connector, _ map[string]string, m *management) error {
				if *m = fresh; c.Exists() {
					return refuse(ErrConflict, "Connector %s already exists", c.Name)
				}
				return nil
			},
		})
		ref = Ref{stored.Name, stored.Incarnation}
		return err
	})
	return ref, err
}

// UpdateManaged changes the config or else the capacity of a connector that is
// still at version, and returns the id of the operation.
func (s *Service) UpdateManaged(ctx context.Context, ref Ref, version string, to Setup) (operation string, err error) {
	operation = rand.Text()
	derive := func(stored map[string]string) (map[string]string, error) {
		switch {
		case len(stored) == 0:
			return nil, noConnector(ref.Name)
		case to.Config == nil:
			return maps.Clone(stored), nil
		}
		return s.withSecrets(ctx, to.Config, stored)
	}
	act := operate("configure", ref.Name)
	err = s.Audited(ctx, act, func() error {
		_, err := s.validateAndStore(ctx, act, revision{derive: derive, manage: func(c cluster.Connector, sent map[string]string, m *management) error {
			if to.Config == nil {
				m.record(Operation{ID: operation, Kind: ChangeCapacity, Before: Setup{Capacity: new(m.capacityOf(c))}, After: to})
				m.Capacity = to.Capacity
			} else {
				_, named := to.Config["name"]
				before := s.config.Builder.Mask(m.asSent(c.Sent()))
				m.Unnamed = !named
				m.record(Operation{ID: operation, Kind: ChangeConfig, Before: Setup{Config: before}, After: Setup{Config: s.config.Builder.Mask(m.asSent(sent))}})
			}
			return ref.check(c, version)
		}})
		return err
	})
	if err == nil {
		s.follow(ctx, ref.Name, operation)
	}
	return operation, err
}

// RestartManaged restarts a connector and its tasks, or what has failed of them,
// and returns the id of the operation.
func (s *Service) RestartManaged(ctx context.Context, ref Ref, onlyFailed bool) (operation string, err error) {
	operation = rand.Text()
	return operation, s.Audited(ctx, operate("restart", ref.Name), func() error {
		view, err := s.view(ctx, ref.Name)
		if err := cmp.Or(err, ref.check(view.Connector, "")); err != nil {
			return err
		}
		if view.Target == cluster.TargetStopped {
			return refuse(ErrInvalid, "Connector %s is stopped: resume it through Kafka Connect's API", ref.Name)
		}
		if _, err := s.restart(ctx, ref.Name, true, onlyFailed); err != nil {
			return err
		}
		defer s.follow(ctx, ref.Name, operation)
		return s.manage(ctx, ref, func(m *management) error {
			m.record(Operation{ID: operation, Kind: RestartTasks})
			return nil
		})
	})
}

// DeleteManaged removes a connector, if it is at version or that is empty.
func (s *Service) DeleteManaged(ctx context.Context, ref Ref, version string) error {
	return s.Audited(ctx, operate("delete", ref.Name), func() error {
		return s.write(ctx, ref.Name, func(ctx context.Context) error {
			return s.config.Node.DeleteIf(ctx, ref.Name, func(c cluster.Connector) error { return ref.check(c, version) })
		})
	})
}

// DescribeManaged returns one connector.
func (s *Service) DescribeManaged(ctx context.Context, ref Ref) (Managed, error) {
	view, err := s.view(ctx, ref.Name)
	if err := cmp.Or(err, ref.check(view.Connector, "")); err != nil {
		return Managed{}, err
	}
	m, err := s.readManagement(ctx, view)
	managed := s.managed(view, m)
	managed.Config = m.asSent(s.shown(ctx, view.Sent()))
	_, managed.Notes = s.lay(view.Sent(), m)
	return managed, err
}

// Page chooses up to Limit names that start with Prefix and sort after After.
type Page struct {
	Prefix, After string
	Limit         int
}

func (p Page) covers(ctx context.Context, name string) bool {
	return name > p.After && strings.HasPrefix(name, p.Prefix) && access.From(ctx).May(access.Viewer, name)
}

// ListManaged returns a page of the connectors that the caller may see, by name.
func (s *Service) ListManaged(ctx context.Context, page Page) (list []Managed, err error) {
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	for _, view := range s.config.Node.Connectors() {
		if len(list) < page.Limit && page.covers(ctx, view.Name) {
			m, err := s.readManagement(ctx, *view)
			if err != nil {
				return nil, err
			}
			list = append(list, s.managed(*view, m))
		}
	}
	return list, nil
}

func (s *Service) managed(view cluster.ConnectorView, m management) Managed {
	settled, failure := progress(view)
	return Managed{
		Ref: Ref{view.Name, view.Incarnation}, Created: view.Created, Version: versionOf(view.Connector),
		Capacity: m.capacityOf(view.Connector), Tasks: len(view.Tasks), Target: view.Target,
		// Later on, a task without an owner is only moving.
		Starting: !settled && view.Version <= 1 && (view.Planned == nil || time.Since(view.Created) < time.Minute),
		Failure:  failure, Kafka: s.KafkaLink(view.Config), Tags: m.Tags, Details: m.Details, Operations: m.Operations,
	}
}

// KafkaLink returns how a connector with this config reaches Kafka. It connects to nothing.
func (s *Service) KafkaLink(config map[string]string) KafkaLink {
	role := kafka.Consumer
	if s.typeOf(cluster.ConnectorView{Class: config["connector.class"]}) == string(cluster.Source) {
		role = kafka.Producer
	}
	client := s.config.Clients.Override(connector.NewSettings(config, connector.Files{}), role)
	value := func(key string) string { return s.config.Builder.MaskValue(key, strings.TrimSpace(client[key])) }
	return KafkaLink{value("bootstrap.servers"), strings.ToUpper(value("security.protocol")), value("sasl.mechanism")}
}

func (m *management) capacityOf(c cluster.Connector) Capacity {
	if m.Capacity != nil {
		return *m.Capacity
	}
	return capacityIn(c.Config)
}

// asSent takes out the name that was added, or Terraform would see a change.
func (m *management) asSent(config map[string]string) map[string]string {
	if m.Unnamed {
		config = maps.Clone(config)
		delete(config, "name")
	}
	return config
}

func versionOf(c cluster.Connector) string { return strconv.FormatInt(c.Version, 10) }

// check refuses any connector but r's, and any version but the given one, if one is given.
func (r Ref) check(c cluster.Connector, version string) error {
	switch {
	case c.Incarnation != r.ID:
		return refuse(ErrNotFound, "Connector %s has another id than this: it was deleted and made again", r.Name)
	case version != "" && version != versionOf(c):
		return refuse(ErrInvalid, "Connector %s is at version %s, not %.50q: describe it again, as another request may have changed it", r.Name, versionOf(c), version)
	}
	return nil
}

// manage changes what is kept with a connector, and nothing that its tasks run.
func (s *Service) manage(ctx context.Context, ref Ref, change func(*management) error) error {
	return s.update(ctx, ref.Name, func(c *cluster.Connector) error {
		if err := ref.check(*c, ""); err != nil {
			return err
		}
		m, err := managementOf(*c)
		if err != nil {
			return err
		}
		if err := change(&m); err != nil {
			return err
		}
		return m.storeIn(c)
	})
}
