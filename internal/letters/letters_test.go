package letters_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/letters"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/runner"
	"github.com/millrace/millrace/internal/task"
	"github.com/millrace/millrace/internal/transform"
)

type props = map[string]string

// rig is a broker, and a destination that buffers and takes two records at a time.
type rig struct {
	*testing.T
	client *kgo.Client
	runner *runner.Runner

	appends bool
	// before sees each record first; its error ends the write.
	before func(*connector.Batch, *connector.Record) error
	mu     sync.Mutex
	stored []string
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, appends: true, before: func(*connector.Batch, *connector.Record) error { return nil }}
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "t", "dead"))
	r.must(err)
	t.Cleanup(broker.Close)
	r.client, err = kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	r.must(err)
	t.Cleanup(r.client.Close)
	clients := kafka.ReadClients(connector.NewSettings(props{"bootstrap.servers": broker.ListenAddrs()[0]}, connector.Files{}), connector.Files{})
	sink := connector.Plugin{Class: "test.Sink", Sink: func(*connector.Settings) connector.SinkConfig { return r }}
	catalog, err := plan.NewCatalog("1.0.0", slices.Concat(convert.Plugins(), transform.Plugins(), []connector.Plugin{sink})...)
	r.must(err)
	builder, err := plan.NewBuilder(catalog, plan.Worker{Clients: func(s *connector.Settings) (consumer, producer, admin props) {
		return clients.Override(s, kafka.Consumer), clients.Override(s, kafka.Producer), clients.Override(s, kafka.Admin)
	}})
	r.must(err)
	r.runner = runner.New(runner.Config{Builder: builder, Clients: clients, Group: "g", Log: slog.New(slog.DiscardHandler)})
	return r
}

type buffer struct {
	*rig
	lines []string
}

func (r *rig) Appends() bool { return r.appends }

func (r *rig) Open(context.Context, connector.Task) (connector.Sink, error) {
	return &buffer{rig: r}, nil
}

func (*buffer) Limits() connector.Limits { return connector.Limits{Records: 2} }

func (b *buffer) Write(_ context.Context, batch *connector.Batch) error {
	for _, record := range batch.Records {
		if err := b.before(batch, record); err != nil {
			return err
		}
		b.lines = append(b.lines, record.Value.Text())
		batch.Done(record)
	}
	return nil
}

func (b *buffer) Flush(context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stored, b.lines = append(b.stored, b.lines...), nil
	return nil
}

func (*buffer) Close() error { return nil }

func (r *rig) box(more props) letters.Box {
	config := props{
		"name": "a", "connector.class": "test.Sink", "topics": "t", "key.converter": "String", "value.converter": "String",
		"errors.deadletterqueue.topic.name": "dead",
	}
	maps.Copy(config, more)
	p, err := r.runner.Builder.Build(config)
	r.must(err)
	return r.runner.DeadLetters(p)
}

// produce writes "key=value", or a value alone, to partition 1 of the sink's topic.
func (r *rig) produce(text string) *kgo.Record {
	record := &kgo.Record{Topic: "t", Partition: 1, Value: []byte(text), Timestamp: time.UnixMilli(1234), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte{0xff}}}}
	if key, value, keyed := strings.Cut(text, "="); keyed {
		record.Key, record.Value = []byte(key), []byte(value)
	}
	r.must(r.client.ProduceSync(r.Context(), record).FirstErr())
	return record
}

// bury writes a connector's dead letter for a record, with Kafka Connect's headers.
func (r *rig) bury(name string, partition int32, record *kgo.Record) {
	letter := &kgo.Record{Topic: "dead", Partition: partition, Key: record.Key, Value: record.Value, Timestamp: record.Timestamp, Headers: slices.Clone(record.Headers)}
	for pair := range slices.Chunk([]string{
		"topic", "t", "partition", "1", "offset", fmt.Sprint(record.Offset), "connector.name", name, "stage", "TASK_PUT", "exception.message", "no",
	}, 2) {
		letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: task.ContextPrefix + pair[0], Value: []byte(pair[1])})
	}
	r.must(r.client.ProduceSync(r.Context(), letter).FirstErr())
}

func (r *rig) fail(texts ...string) {
	for _, text := range texts {
		r.bury("a", 0, r.produce(text))
	}
}

// replay requires the counts, and all that the destination then holds.
func (r *rig) replay(box letters.Box, request letters.Request, want letters.Result, stored ...string) []letters.Problem {
	r.Helper()
	got, err := box.Replay(r.Context(), request)
	r.must(err)
	want.Problems = got.Problems
	if diff := cmp.Diff(want, got) + cmp.Diff(stored, r.stored); diff != "" || len(got.Problems) != got.Failed+got.Held {
		r.Fatalf("%s%+v", diff, got.Problems)
	}
	return got.Problems
}

func (r *rig) list(query letters.Query) (values []string) {
	for {
		page, err := r.box(nil).List(r.Context(), query)
		r.must(err)
		if query.Limit > 0 && len(page.Letters) > query.Limit {
			r.Fatalf("a page has %d letters", len(page.Letters))
		}
		for _, letter := range page.Letters {
			values = append(values, letter.ID+" "+letter.Value.Data)
		}
		if query.After = page.Next; page.Next == "" {
			return values
		}
	}
}

func TestPagesHoldEachOfTheConnectorsOwnLettersOnce(t *testing.T) {
	r := newRig(t)
	r.fail("one", "two")
	r.bury("other", 0, r.produce("foreign"))
	r.fail("three")
	r.bury("a", 1, r.produce("four"))
	for limit := range 6 {
		if diff := cmp.Diff([]string{"0-0 one", "0-1 two", "0-3 three", "1-0 four"}, r.list(letters.Query{Limit: limit})); diff != "" {
			t.Errorf("limit %d: %s", limit, diff)
		}
	}
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 4}, "one", "two", "three", "four")
	if waiting, all := r.list(letters.Query{}), r.list(letters.Query{All: true}); len(waiting) != 0 || len(all) != 4 {
		t.Errorf("after a replay, %q wait of %q", waiting, all)
	}
	r.stored = nil
	r.replay(r.box(props{"name": "other"}), letters.Request{}, letters.Result{Written: 1}, "foreign")
}

func TestASinkSeesTheRecordAsItWasInItsOwnTopic(t *testing.T) {
	r := newRig(t)
	r.produce("good")
	r.fail("k=v")
	var seen string
	r.before = func(_ *connector.Batch, record *connector.Record) error {
		seen = fmt.Sprintf("%s %d; %v; %d %s %d %x", record.Topic, record.Partition, record.Origin, record.Timestamp, record.Key.Text(), len(record.Headers), record.Headers[0].Raw)
		return nil
	}
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1}, "v")
	if want := "t 1; topic t, partition 1, offset 1; 1234 k 1 ff"; seen != want {
		t.Errorf("the sink saw %q, want %q", seen, want)
	}
}

func TestARecordIsReplayedOnce(t *testing.T) {
	r := newRig(t)
	twice := r.produce("twice")
	r.bury("a", 0, twice)
	r.bury("a", 0, twice)
	r.fail("chosen")
	r.replay(r.box(nil), letters.Request{IDs: []string{"0-2", "0-2"}}, letters.Result{Written: 1}, "chosen")
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1}, "chosen", "twice")
	r.replay(r.box(nil), letters.Request{IDs: []string{"0-2", "0-1"}, Force: true}, letters.Result{AlreadyReplayed: 2}, "chosen", "twice")
}

func TestAWrongChoiceReplaysNothing(t *testing.T) {
	r := newRig(t)
	r.fail("own")
	r.bury("other", 0, r.produce("foreign"))
	for _, ids := range [][]string{{}, {"0-0", "0-1"}, {"0-0", "0-9"}, {"7-0"}, {"x"}} {
		if _, err := r.box(nil).Replay(t.Context(), letters.Request{IDs: ids}); !errors.Is(err, letters.ErrInvalid) || r.stored != nil {
			t.Errorf("%q: %v, and %q is stored", ids, err, r.stored)
		}
	}
}

func TestASecondReplayIsRefusedWhileOneRuns(t *testing.T) {
	r := newRig(t)
	r.fail("one")
	second, refusal := r.box(nil), error(nil)
	r.before = func(*connector.Batch, *connector.Record) error {
		_, refusal = second.Replay(t.Context(), letters.Request{})
		return nil
	}
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1}, "one")
	if !errors.Is(refusal, letters.ErrBusy) {
		t.Errorf("the second replay gave %v", refusal)
	}
}

func TestTheTurnOfADeadNodeRunsOut(t *testing.T) {
	r := newRig(t)
	r.replay(r.box(nil), letters.Request{}, letters.Result{}) // makes the journal
	r.fail("one")
	begin := func(ago time.Duration) {
		entry := fmt.Appendf(nil, `{"replay":"dead","begins":%d}`, time.Now().Add(-ago).UnixMilli())
		r.must(r.client.ProduceSync(t.Context(), &kgo.Record{Topic: "millrace-g-replays", Key: []byte("a"), Value: entry}).FirstErr())
	}
	begin(2 * time.Minute)
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1}, "one")
	begin(0)
	if _, err := r.box(nil).Replay(t.Context(), letters.Request{}); !errors.Is(err, letters.ErrBusy) {
		t.Errorf("within the lease: %v", err)
	}
}

func TestAReplayThatBreaksOffLosesAndRepeatsNothing(t *testing.T) {
	r := newRig(t)
	r.fail("1", "2", "3", "4", "5")
	broken := true
	r.before = func(_ *connector.Batch, record *connector.Record) error {
		if broken && record.Value.Text() == "4" {
			panic("with 3 in the buffer")
		}
		return nil
	}
	if _, err := r.box(nil).Replay(t.Context(), letters.Request{}); err == nil || !strings.Contains(err.Error(), "2 of 5") {
		t.Fatalf("the replay gave %v", err)
	}
	broken = false
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 3}, "1", "2", "3", "4", "5")
}

func TestLettersThatFailAgainWaitAndBlockNoOthers(t *testing.T) {
	r := newRig(t)
	r.fail(`"refused"`, `"good"`, "no JSON", "null", `"last"`)
	r.before = func(batch *connector.Batch, record *connector.Record) error {
		if record.Value.Text() == "refused" {
			return batch.Fail(record, errors.New("never"))
		}
		return nil
	}
	const apache = "org.apache.kafka.connect.transforms."
	problems := r.replay(r.box(props{
		"value.converter": "Json", "value.converter.schemas.enable": "false",
		"transforms": "f", "transforms.f.type": apache + "Filter", "transforms.f.predicate": "p",
		"predicates": "p", "predicates.p.type": apache + "predicates.RecordIsTombstone",
	}), letters.Request{}, letters.Result{Written: 2, Dropped: 1, Failed: 2}, "good", "last")
	if problems[0] != (letters.Problem{ID: "0-0", Stage: "TASK_PUT", Cause: "never"}) || problems[1].Stage != "VALUE_CONVERTER" {
		t.Errorf("the problems are %+v", problems)
	}
	if diff := cmp.Diff([]string{`0-0 "refused"`, "0-2 no JSON"}, r.list(letters.Query{})); diff != "" {
		t.Error(diff)
	}
}

func TestALetterThatCouldOverwriteANewerValueNeedsForce(t *testing.T) {
	r := newRig(t)
	r.appends = false
	r.fail("k=old", "keyless", "j=latest")
	r.produce("k=new")
	problems := r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1, Held: 2}, "latest")
	if !strings.Contains(problems[0].Cause, "offset 3 has the same key") || !strings.Contains(problems[1].Cause, "no key") {
		t.Errorf("the problems are %+v", problems)
	}
	r.replay(r.box(nil), letters.Request{Force: true}, letters.Result{Written: 2}, "latest", "old", "keyless")
}

func TestALetterWithoutContextIsShownButNeverReplayed(t *testing.T) {
	r := newRig(t)
	r.must(r.client.ProduceSync(t.Context(), &kgo.Record{Topic: "dead", Value: []byte("whose")}).FirstErr())
	if waiting, all := r.list(letters.Query{}), r.list(letters.Query{All: true}); len(waiting) != 0 || len(all) != 1 {
		t.Errorf("%q wait of %q", waiting, all)
	}
	r.replay(r.box(props{"errors.deadletterqueue.context.headers.enable": "false"}), letters.Request{Force: true}, letters.Result{Held: 1})
}

func TestAReplayPastItsLimitSaysWhereToGoOn(t *testing.T) {
	r := newRig(t)
	for offset := range int64(70) {
		r.bury("a", 0, &kgo.Record{Offset: offset, Value: make([]byte, 512<<10)})
	}
	r.before = func(_ *connector.Batch, record *connector.Record) error {
		record.Value.Value = connector.String("")
		return nil
	}
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 64, Next: "0-64"}, make([]string, 64)...)
	r.replay(r.box(nil), letters.Request{After: "0-64"}, letters.Result{Written: 6}, make([]string, 70)...)
}

func TestARecordThatFailsAnewAfterItsReplayWaitsAgain(t *testing.T) {
	r := newRig(t)
	record := r.produce("again")
	r.bury("a", 0, record)
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1}, "again")
	r.bury("a", 0, record)
	if diff := cmp.Diff([]string{"0-1 again"}, r.list(letters.Query{})); diff != "" {
		t.Error(diff)
	}
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1}, "again", "again")
	r.replay(r.box(nil), letters.Request{}, letters.Result{}, "again", "again")
}

func TestADiscardedLetterIsReplayedOnlyByItsID(t *testing.T) {
	r := newRig(t)
	r.fail("hopeless", "mended")
	discard := func(box letters.Box, request letters.DiscardRequest, want int) {
		t.Helper()
		if got, err := box.Discard(t.Context(), request); err != nil || got.Count != want {
			t.Fatalf("%+v: %+v, %v", request, got, err)
		}
	}
	discard(r.box(nil), letters.DiscardRequest{IDs: []string{"0-0"}}, 1)
	r.replay(r.box(nil), letters.Request{}, letters.Result{Written: 1}, "mended")
	discard(r.box(nil), letters.DiscardRequest{IDs: []string{"0-0", "0-1"}}, 0)
	r.replay(r.box(nil), letters.Request{IDs: []string{"0-0"}}, letters.Result{Written: 1}, "mended", "hopeless")

	for range 2 {
		r.must(r.client.ProduceSync(t.Context(), &kgo.Record{Topic: "dead", Timestamp: time.UnixMilli(1)}).FirstErr())
	}
	anonymous := r.box(props{"errors.deadletterqueue.context.headers.enable": "false"})
	discard(anonymous, letters.DiscardRequest{IDs: []string{"0-2"}}, 1)
	discard(anonymous, letters.DiscardRequest{All: true}, 1)
}

func TestTheJournalForgetsLettersOnceTheirTopicHas(t *testing.T) {
	r := newRig(t)
	box := r.box(nil)
	// live returns how many records of the journal compaction would leave.
	live := func() int {
		reader, err := box.Clients.Reader(kafka.Consumer, box.Clients.Own())
		r.must(err)
		defer reader.Close()
		extents, err := reader.Extents(t.Context(), box.Journal)
		r.must(err)
		keys := map[string]bool{}
		r.must(reader.Scan(t.Context(), extents[0], func(record *kgo.Record) bool {
			if keys[string(record.Key)] = true; record.Value == nil {
				delete(keys, string(record.Key))
			}
			return true
		}))
		return len(keys)
	}
	r.fail("one")
	r.replay(box, letters.Request{}, letters.Result{Written: 1}, "one")
	r.fail("two")
	r.replay(box, letters.Request{}, letters.Result{Written: 1}, "one", "two")
	before := live()
	_, err := kadm.NewClient(r.client).DeleteRecords(t.Context(), kadm.Offsets{"dead": {0: {Topic: "dead", At: 1}}})
	r.must(err)
	r.replay(box, letters.Request{}, letters.Result{}, "one", "two")
	if after := live(); before != 3 || after != 2 {
		t.Errorf("the journal went from %d records to %d, and not from a turn and two entries to a turn and one", before, after)
	}
}
