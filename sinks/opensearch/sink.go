// Package opensearch is a sink that takes the configs of Aiven's OpenSearch
// connector, and leaves the same indices, ids and documents.
//
// A batch is encoded once, as the lines of a bulk request, and is sent in as
// many requests as the server's limits call for.
package opensearch

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/connector"
)

// Plugin returns the sink.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   "io.aiven.kafka.connect.opensearch.OpenSearchSinkConnector",
		Aliases: []string{"io.aiven.kafka.connect.opensearch.OpensearchSinkConnector"},
		Summary: "Writes records to OpenSearch indices or data streams.",
		Sink:    readConfig,
	}
}

type sink struct {
	*config
	client  client
	log     *slog.Logger
	targets targets
	size    requestSize
	bulks   sync.Pool // of *bulk
	// writers has room for the most bulks that may be under way.
	writers *semaphore.Weighted
}

func (c *config) Open(ctx context.Context, task connector.Task) (connector.Sink, error) {
	client, err := c.connection.open(ctx, c.limits.Writers)
	if err != nil {
		return nil, err
	}
	return &sink{
		config: c, client: client, log: task.Log,
		targets: targets{config: c, client: client, log: task.Log},
		size:    requestSize{now: largestRequest, most: largestRequest},
		bulks:   sync.Pool{New: func() any { return new(bulk) }},
		writers: semaphore.NewWeighted(int64(c.limits.Writers)),
	}, nil
}

func (s *sink) Limits() connector.Limits { return s.limits }

func (s *sink) Close() error { return s.client.transport.Close() }

func (s *sink) Write(ctx context.Context, batch *connector.Batch) error {
	b := s.newBulk(batch)
	defer b.recycle()
	// The records before one that stops the encoding are still to be sent.
	stopped := b.encode(ctx)
	return cmp.Or(b.sendAbreast(ctx), stopped)
}

// behavior is what becomes of a bad record.
type behavior uint8

const (
	askTolerance behavior = iota
	stop
	skip
	skipAndWarn
)

// refuse marks a bad record, and returns an error if the task must stop there.
func (b *bulk) refuse(how behavior, record *connector.Record, cause error) error {
	switch how {
	case askTolerance:
		return b.batch.Reject(record, cause)
	case stop:
		return b.batch.Fail(record, cause)
	case skipAndWarn:
		b.log.Warn("OpenSearch cannot take a record", "at", record.Origin.String(), "error", cause)
	}
	b.batch.Skip(record, cause)
	return nil
}
