package task_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/health"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/task"
)

// counter is a source of the numbers below its limit, ten to a batch, and the store
// of its position. The store is a topic, so that transactions cover it.
type counter struct {
	rig   *rig
	limit int
	// change may alter a batch that ends before the number next.
	change func(batch *connector.SourceBatch, next int)
	acked  atomic.Int64
}

func (r *rig) sourceFrom(c *counter) *counter {
	c.rig = r
	r.createTopic(c.positionTopic(), 1, nil)
	r.plan.Source = &plan.Source{Config: c, Boundary: plan.BoundaryPoll}
	return c
}

func (c *counter) start() *running {
	return c.rig.start(0, func(ctx context.Context, spec task.Spec) error {
		source := task.SourceSpec{Spec: spec, Offsets: c}
		if spec.Plan.Source.ExactlyOnce {
			source.TransactionalID = c.rig.name
		}
		return task.RunSource(ctx, source)
	})
}

func (c *counter) positionTopic() string { return c.rig.name + "-position" }

func (c *counter) position() int {
	stored := append([]string{"0"}, values(c.rig.contents(c.positionTopic()))...)
	return must(strconv.Atoi(stored[len(stored)-1]))
}

func (c *counter) Load(context.Context) error           { return nil }
func (c *counter) Positions() []connector.Position      { return nil }
func (c *counter) Offset(map[string]any) map[string]any { return nil }

func (c *counter) Records(positions []connector.Position) (records []*kgo.Record) {
	for _, p := range positions {
		records = append(records, &kgo.Record{Topic: c.positionTopic(), Value: []byte(p.Offset["next"].(string))})
	}
	return records
}

func (c *counter) Write(ctx context.Context, positions []connector.Position) error {
	return c.rig.client.ProduceSync(ctx, c.Records(positions)...).FirstErr()
}

func (c *counter) Open(context.Context, connector.Task, connector.Offsets) (connector.Source, error) {
	return &counting{c, c.position()}, nil
}

type counting struct {
	*counter
	next int
}

func (c *counting) Read(_ context.Context, batch *connector.SourceBatch) error {
	if c.next >= c.limit {
		return io.EOF
	}
	for range 10 {
		batch.Add(c.rig.name).Value.Value = connector.Text(batch.Arena.Keep(strconv.AppendInt(batch.Arena.Buffer(), int64(c.next), 10)))
		c.next++
	}
	batch.Advance(nil, map[string]any{"next": strconv.Itoa(c.next)})
	if c.change != nil {
		c.change(batch, c.next)
	}
	return nil
}

func (c *counting) Ack(_ context.Context, positions []connector.Position) error {
	c.acked.Store(must(strconv.ParseInt(positions[0].Offset["next"].(string), 10, 64)))
	return nil
}

func (c *counting) Close() error { return nil }

func TestAFinishedSourceStoresAndAcknowledgesItsEndAndSaysSo(t *testing.T) {
	r := newRig(t, 1)
	c := r.sourceFrom(&counter{limit: 500})
	source := c.start()
	r.eventually("the end was acknowledged", func() bool { return c.acked.Load() == 500 })
	r.expect("the topic", values(r.contents(r.name)), numbers(0, 500))
	r.eventually("health said so", func() bool { h := source.view().health; return h.State == health.Finished && h.Records == 500 })
}

func TestKafkaRejectsOneRecord(t *testing.T) {
	for name, size := range map[string]int{"over the producer's limit": 2 << 20, "over the topic's limit": 5000} {
		oversize := func(t *testing.T) (*rig, *counter) {
			r := newRig(t, 1)
			r.name += "-small"
			r.createTopic(r.name, 1, map[string]string{"max.message.bytes": "2000"})
			return r, r.sourceFrom(&counter{limit: 100, change: func(batch *connector.SourceBatch, next int) {
				if next == 50 {
					batch.Records[5].Value.Value = connector.String(strings.Repeat("x", size))
				}
			}})
		}
		t.Run(name+", with no tolerance", func(t *testing.T) {
			r, c := oversize(t)
			if err := c.start().wait(); !connector.IsPermanent(err) || !strings.Contains(err.Error(), "KAFKA_PRODUCE") {
				t.Errorf("the task ended with %v", err)
			}
			r.expect("the topic", values(r.contents(r.name)), numbers(0, 45))
			if position := c.position(); position > 45 {
				t.Errorf("the position is %d, past the record", position)
			}
		})
		t.Run(name+", with tolerance", func(t *testing.T) {
			r, c := oversize(t)
			r.plan.Errors.Tolerant = true
			source := c.start()
			r.eventually("the position reached the end", func() bool { return c.position() == 100 })
			r.expect("the topic", values(r.contents(r.name)), slices.Delete(numbers(0, 100), 45, 46))
			r.eventually("the skip was counted", func() bool { h := source.view().health; return h.Skipped == 1 && h.Records == 99 })
		})
	}
}

// slowConn delays all that is sent to the broker.
type slowConn struct{ net.Conn }

func (c slowConn) Write(b []byte) (int, error) {
	time.Sleep(100 * time.Millisecond)
	return c.Conn.Write(b)
}

func TestCleanStopWithSendsInFlightStoresExactlyWhatWasAcknowledged(t *testing.T) {
	for name, exactlyOnce := range map[string]bool{"plain": false, "exactly once": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			r.options = []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				return slowConn{conn}, err
			})}
			c := r.sourceFrom(&counter{limit: 1 << 30})
			r.plan.Source.ExactlyOnce = exactlyOnce
			for range 2 {
				before, source := c.position(), c.start()
				r.eventually("records flowed", func() bool { return c.position() > before })
				r.check(source.end(context.Canceled))
			}
			r.eventually("the topic matched the position", func() bool { return slices.Equal(values(r.contents(r.name)), numbers(0, c.position())) })
		})
	}
}

func TestASourceSendsNothingWithoutItsLease(t *testing.T) {
	r := newRig(t, 1)
	unleased := make(chan struct{})
	c := r.sourceFrom(&counter{limit: 10, change: func(*connector.SourceBatch, int) { <-unleased }})
	source := c.start()
	source.set(func(s *ownerState) { s.unleased = true })
	close(unleased)
	r.eventually("the records waited", func() bool { return source.view().health.LagRecords == 10 })
	r.expect("the topic", values(r.contents(r.name)), nil)
	source.set(func(s *ownerState) { s.unleased = false })
	r.eventually("they were sent", func() bool { return c.position() == 10 })
}

func TestATopicThatNeverAppearsIsRetriedAndShown(t *testing.T) {
	r := newRig(t, 1)
	r.plan.Errors.Tolerant = true
	r.options = []kgo.Opt{kgo.UnknownTopicRetries(0)}
	c := r.sourceFrom(&counter{limit: 10, change: func(batch *connector.SourceBatch, _ int) { batch.Records[3].Topic += "-missing" }})
	source := c.start()
	r.eventually("health named the topic", func() bool { return strings.Contains(source.view().health.LastError, "-missing does not exist") })
	if position := c.position(); position != 0 {
		t.Errorf("the position is %d, past a record that Kafka does not have", position)
	}
	r.createTopic(r.name+"-missing", 1, nil)
	r.eventually("the record was sent", func() bool { return c.position() == 10 })
	r.expect("the late topic", values(r.contents(r.name+"-missing")), []string{"3"})
}

func TestAnExactlyOnceSuccessorFencesItsPredecessorAndAbortsHalfAUnit(t *testing.T) {
	r := newRig(t, 1)
	var (
		firstTime sync.Once
		sent      = make(chan struct{})
		thaw      = make(chan struct{})
	)
	c := r.sourceFrom(&counter{limit: 100})
	c.change = func(batch *connector.SourceBatch, next int) {
		batch.Partial = next == 50
		if next == 60 {
			frozen := false
			firstTime.Do(func() { frozen = true })
			if frozen {
				close(sent)
				<-thaw
			}
		}
	}
	r.plan.Source.ExactlyOnce, r.plan.Source.Boundary = true, plan.BoundaryConnector
	old := c.start()
	<-sent
	r.eventually("half the unit was sent", func() bool { return old.view().health.Records == 50 })
	if position := c.position(); position != 40 {
		t.Errorf("the position is %d, want the last whole unit's", position)
	}
	c.start()
	r.eventually("the successor finished", func() bool { return c.position() == 100 })
	close(thaw)
	if err := old.wait(); !errors.Is(err, task.ErrFenced) {
		t.Errorf("the old task ended with %v", err)
	}
	r.eventually("each record was there once", func() bool { return slices.Equal(values(r.contents(r.name)), numbers(0, 100)) })
}
