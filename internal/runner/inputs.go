package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/plan"
)

// inputs lets the leader look at every sink's partitions every few seconds for
// the price of one request: sinks whose consumers connect alike share a listing.
type inputs struct {
	mu       sync.Mutex
	sinks    map[string]*watchedSink
	listings map[string]*listing // by settingsKey
}

type watchedSink struct {
	config  map[string]string
	plan    *plan.Plan
	listing *listing
	builtAt time.Time
}

type listing struct {
	mu      sync.Mutex // held during a request, so that those who wait share the next one
	counts  map[string]int
	askedAt time.Time
	err     error
}

const (
	listingAge = 1500 * time.Millisecond
	// planAge is when a kept plan is built again, in case a secret has changed.
	// Those of deleted connectors go at the same age.
	planAge = time.Minute
)

// planOf returns the plan of a sink that was looked at lately.
func (in *inputs) planOf(c cluster.Connector) (*plan.Plan, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	sink := in.sinks[c.Name]
	if sink == nil || time.Since(sink.builtAt) > planAge || !maps.Equal(sink.config, c.Config) {
		return nil, false
	}
	return sink.plan, true
}

// partitionCounts returns counts that cover a sink's topics. A sink that was not
// known gets fresh ones, as its topics may have been made a moment ago.
func (in *inputs) partitionCounts(ctx context.Context, admins *admins, c cluster.Connector, p *plan.Plan, known bool) (map[string]int, error) {
	shared := in.watch(c, p, known)
	oldest := time.Now()
	if known {
		oldest = oldest.Add(-listingAge)
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.askedAt.Before(oldest) {
		shared.askedAt = time.Now()
		var counts map[string]int
		if counts, shared.err = in.list(ctx, admins, p, shared); shared.err == nil {
			shared.counts = counts
		} else {
			shared.askedAt = time.Now() // or all who waited would wait as long again, one by one
		}
	}
	if shared.counts != nil {
		return shared.counts, nil // while Kafka is away, nothing has changed
	}
	return nil, shared.err
}

func (in *inputs) watch(c cluster.Connector, p *plan.Plan, known bool) *listing {
	in.mu.Lock()
	defer in.mu.Unlock()
	if sink := in.sinks[c.Name]; known && sink != nil {
		return sink.listing
	}
	if in.sinks == nil {
		in.sinks, in.listings = map[string]*watchedSink{}, map[string]*listing{}
	}
	key := settingsKey(kafka.ConnectionSettings(p.Consumer))
	if in.listings[key] == nil {
		in.listings[key] = &listing{}
	}
	in.sinks[c.Name] = &watchedSink{c.Config, p, in.listings[key], time.Now()}
	return in.listings[key]
}

func (in *inputs) list(ctx context.Context, admins *admins, p *plan.Plan, shared *listing) (map[string]int, error) {
	admin, release, err := admins.observer(p)
	if err != nil {
		return nil, err
	}
	defer release()
	// Others wait for this answer, so one connector's end must not cancel it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return admin.Topics(ctx, in.topicsOf(shared)...)
}

// topicsOf returns the topics that a listing must cover, or none if it must cover
// all. It also forgets the sinks and listings that nobody asks about any more.
func (in *inputs) topicsOf(shared *listing) []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	maps.DeleteFunc(in.sinks, func(_ string, sink *watchedSink) bool { return time.Since(sink.builtAt) > 2*planAge })
	used, names, all := map[*listing]bool{}, []string{}, false
	for _, sink := range in.sinks {
		used[sink.listing] = true
		if sink.listing == shared {
			names, all = append(names, sink.plan.Sink.Topics...), all || sink.plan.Sink.Matches != nil
		}
	}
	maps.DeleteFunc(in.listings, func(_ string, l *listing) bool { return !used[l] })
	if all {
		return nil
	}
	slices.Sort(names)
	return slices.Compact(names)
}
