// Package offsets keeps the offsets of sources where and how Kafka Connect
// keeps them, so that a stopped connector can move between the two.
//
// A record's key is ["connector",{partition}] and its value is {offset}. Keys
// are compared after parsing and written back as they were found: otherwise
// compaction would keep both spellings, and Java would resume from the old one.
package offsets

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/millrace/millrace/internal/kafka"
)

// backend is a topic or a file. It is safe for concurrent use.
type backend interface {
	// load returns a connector's partitions by [Key], with all that was
	// written before the call.
	load(ctx context.Context, connector string) (map[string]stored, error)
	write(ctx context.Context, entries []entry) error
	close()
}

// Store is a node's access to source offsets. It is safe for concurrent use.
type Store struct {
	clients *kafka.Clients
	shape   kafka.Topic
	log     *slog.Logger

	worker      backend
	workerTopic string // empty if the worker's offsets are in a file

	mu     sync.Mutex
	shared map[string]*sharedTopic // connectors' own topics, by name and client settings
}

type sharedTopic struct {
	*topic
	users int
}

// NewTopicStore returns a store on the named topic, which is created with the
// given shape when the first source needs it.
func NewTopicStore(clients *kafka.Clients, name string, shape kafka.Topic, log *slog.Logger) (*Store, error) {
	s := &Store{clients: clients, shape: shape, log: log, workerTopic: name, shared: map[string]*sharedTopic{}}
	own := clients.Own()
	var err error
	s.worker, err = s.openTopic(Source{Topic: name, Consumer: own, Producer: own, Admin: own})
	return s, err
}

// NewFileStore returns a store on a file, which need not exist yet. The shape
// is that of the topics that connectors name for themselves.
func NewFileStore(clients *kafka.Clients, path string, shape kafka.Topic, log *slog.Logger) (*Store, error) {
	file, err := openFile(path)
	return &Store{clients: clients, shape: shape, log: log, worker: file, shared: map[string]*sharedTopic{}}, err
}

// Close frees the worker's topic or file. Ledgers are closed by their users.
func (s *Store) Close() { s.worker.close() }

// Source says whose offsets to open, and where they are.
type Source struct {
	Connector string
	// Topic is the connector's own offsets.storage.topic, or empty.
	Topic string
	// ExactlyOnce says that offsets are written by the connector's producer, and
	// so must be on its Kafka cluster.
	ExactlyOnce bool
	// The connector's client settings, which reach its own topic.
	Consumer, Producer, Admin map[string]string
}

// Open returns a connector's ledger, which is empty until [Ledger.Load].
func (s *Store) Open(source Source) (*Ledger, error) {
	const brokers = "bootstrap.servers"
	elsewhere := source.Producer[brokers] != s.clients.Own()[brokers]
	if source.Topic == "" && source.ExactlyOnce && elsewhere {
		source.Topic = s.workerTopic // as in Java: the same name, over there
	}
	if source.Topic == "" || source.Topic == s.workerTopic && !elsewhere {
		return &Ledger{connector: source.Connector, topic: s.workerTopic, primary: layer{backend: s.worker}, release: func() {}}, nil
	}

	id := fmt.Sprintf("%q%q%q%q", source.Topic, source.Consumer, source.Producer, source.Admin)
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.shared[id]
	if own == nil {
		opened, err := s.openTopic(source)
		if err != nil {
			return nil, err
		}
		own = &sharedTopic{topic: opened}
		s.shared[id] = own
	}
	own.users++
	return &Ledger{
		connector: source.Connector, topic: source.Topic,
		primary: layer{backend: own}, fallback: layer{backend: s.worker},
		release: sync.OnceFunc(func() { s.release(id) }),
	}, nil
}

func (s *Store) release(id string) {
	s.mu.Lock()
	own := s.shared[id]
	own.users--
	unused := own.users == 0
	if unused {
		delete(s.shared, id)
	}
	s.mu.Unlock()
	if unused {
		own.close()
	}
}
