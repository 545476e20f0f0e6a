//go:build e2e

package opensearch

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/e2e/stack"
)

// history is a topic of updates and deletes, and the documents that it should leave.
type history struct {
	*testing.T
	node    *stack.Worker
	topic   string // and the name of the connector and of the index
	records int
	keys    int
	want    stack.Props
}

func newHistory(t *testing.T, node *stack.Worker) *history {
	h := &history{T: t, node: node, topic: stack.Unique("history"), keys: 200, want: stack.Props{}}
	kafka.CreateTopic(t, h.topic, 2, nil)
	return h
}

// produce adds n records of about size bytes.
func (h *history) produce(n, size int) {
	random := rand.New(rand.NewPCG(uint64(h.records), 0))
	var records []*kgo.Record
	for range n {
		key := random.IntN(h.keys)
		record := &kgo.Record{Key: fmt.Append(nil, key), Partition: int32(key % 2)}
		if delete(h.want, string(record.Key)); random.IntN(4) > 0 {
			record.Value = fmt.Appendf(nil, `{"n":%d,"pad":"%s"}`, h.records, strings.Repeat("-", size))
			h.want[string(record.Key)] = string(record.Value)
		}
		records = append(records, record)
		h.records++
	}
	kafka.Produce(h, h.topic, records...)
}

func (h *history) connect(url string, settings stack.Props) {
	h.node.Put(h, h.topic, stack.Merge(stack.Props{
		"connector.class": "io.aiven.kafka.connect.opensearch.OpenSearchSinkConnector",
		"topics":          h.topic, "connection.url": url, "behavior.on.null.values": "delete",
		"key.converter":   "org.apache.kafka.connect.storage.StringConverter",
		"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false",
	}, settings))
}

// check waits for the end of the topic, and for each key's last value.
func (h *history) check() {
	h.Helper()
	awaitCommitted(h.T, h.topic, h.records)
	stack.Eventually(h, func() error {
		if diff := cmp.Diff(h.want, holdings(h, h.topic)); diff != "" {
			return fmt.Errorf("the documents differ (-want +got):\n%.2000s", diff)
		}
		return nil
	})
	h.node.WaitTasks(h, h.topic, 1, "RUNNING")
}

// awaitTrouble waits until the connector's health, or its status, names the cause.
func (h *history) awaitTrouble(page, cause string) {
	h.Helper()
	stack.Eventually(h, func() error {
		if said := h.node.Must(h, http.MethodGet, "/connectors/"+h.topic+"/"+page, nil).Body; !strings.Contains(said, cause) {
			return fmt.Errorf("the %s does not say %q: %s", page, cause, said)
		}
		return nil
	})
}

// relay passes a request on and lets see the reply first.
func relay(w http.ResponseWriter, r *http.Request, behind http.Handler, see func(*httptest.ResponseRecorder)) {
	reply := httptest.NewRecorder()
	behind.ServeHTTP(reply, r)
	see(reply)
	w.WriteHeader(reply.Code)
	w.Write(reply.Body.Bytes())
}

func TestLimitsBlocksAndARestartLoseNothing(t *testing.T) {
	var statuses sync.Map
	h := newHistory(t, stack.StartMillrace(t, kafka, stack.WorkerOptions{}))
	h.keys = 100_000 // Overwrites would be merged, and leave the requests small.
	h.produce(3000, 1000)
	h.keys = 200
	h.connect(beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		relay(w, r, behind, func(reply *httptest.ResponseRecorder) { statuses.Store(reply.Code, true) })
	}), stack.Props{"errors.tolerance": "all", "behavior.on.malformed.documents": "ignore"})
	h.check()
	for _, status := range []int{http.StatusRequestEntityTooLarge, http.StatusTooManyRequests} {
		if _, seen := statuses.Load(status); !seen {
			t.Errorf("the server never answered %d", status)
		}
	}

	// The first is what a full disk sets, and is a 429. The second is a 403.
	for block, named := range (stack.Props{"read_only_allow_delete": "read-only-allow-delete", "write": "index write"}) {
		search.Must(t, http.MethodPut, "/"+h.topic+"/_settings", stack.Props{"index.blocks." + block: "true"})
		h.produce(300, 10)
		h.awaitTrouble("health", named)
		search.Must(t, http.MethodPut, "/"+h.topic+"/_settings", stack.Props{"index.blocks." + block: "false"})
		h.check()
	}

	h.connect(search.URL, nil)
	h.produce(3000, 10)
	search.Kill()
	h.produce(300, 10)
	h.awaitTrouble("health", "no reply from OpenSearch")
	search.Start(t)
	h.check()
}

func TestLateAndLostRepliesAndAReplayLeaveTheLastValues(t *testing.T) {
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	for _, method := range []string{"insert", "upsert"} {
		t.Run(method, func(t *testing.T) {
			var requests atomic.Int64
			h := newHistory(t, node)
			h.produce(1500, 10)
			h.connect(beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
				time.Sleep(rand.N(20 * time.Millisecond))
				relay(w, r, behind, func(*httptest.ResponseRecorder) {
					if requests.Add(1)%4 == 0 {
						panic(http.ErrAbortHandler)
					}
				})
			}), stack.Props{"index.write.method": method, "batch.size": "100"})
			h.check()

			path := "/connectors/" + h.topic
			node.Must(t, http.MethodPut, path+"/stop", nil)
			stack.Eventually(t, func() error {
				if reply := node.Do(t, http.MethodDelete, path+"/offsets", nil); reply.Status != http.StatusOK {
					return fmt.Errorf("resetting the offsets: %s", reply.Body)
				}
				return nil
			})
			node.Must(t, http.MethodPut, path+"/resume", nil)
			h.check()
		})
	}
}

// refuseItem passes on a bulk request of two-line items, but answers the first
// one that holds the marker itself, as its shard could.
func refuseItem(w http.ResponseWriter, r *http.Request, behind http.Handler, marker, answer string) {
	body, _ := io.ReadAll(r.Body)
	lines := strings.SplitAfter(string(body), "\n")
	var items []string
	for i := 0; i+1 < len(lines); i += 2 {
		if action, _, _ := strings.Cut(lines[i], ":"); marker != "" && strings.Contains(lines[i+1], marker) {
			items, marker = append(items, action+":"+answer+"}"), ""
			continue
		}
		one, reply := r.Clone(r.Context()), httptest.NewRecorder()
		one.Body, one.ContentLength = io.NopCloser(strings.NewReader(lines[i]+lines[i+1])), -1
		behind.ServeHTTP(reply, one)
		_, item, _ := bytes.Cut(reply.Body.Bytes(), []byte(`"items":[`))
		items = append(items, strings.TrimSuffix(string(item), "]}"))
	}
	fmt.Fprintf(w, `{"errors":true,"items":[%s]}`, strings.Join(items, ","))
}

func TestALaterSuccessDoesNotHideARefusedRecord(t *testing.T) {
	var refusing atomic.Bool
	refusing.Store(true)
	h := newHistory(t, stack.StartMillrace(t, kafka, stack.WorkerOptions{}))
	h.records, h.want = 3, stack.Props{"a": `{"n":1}`, "b": `{"n":2}`, "c": `{"n":3}`}
	kafka.Produce(t, h.topic, kgo.KeyStringRecord("a", h.want["a"]), kgo.KeyStringRecord("b", h.want["b"]), kgo.KeyStringRecord("c", h.want["c"]))
	h.connect(beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		if !refusing.Load() {
			behind.ServeHTTP(w, r)
			return
		}
		refuseItem(w, r, behind, `"n":2`, `{"status":401,"error":{"type":"security_exception","reason":"no"}}`)
	}), stack.Props{"errors.tolerance": "all", "behavior.on.malformed.documents": "ignore"})
	awaitCommitted(t, h.topic, 1)
	h.awaitTrouble("status", "security_exception")
	h.node.Kill()
	if n, err := kafka.Committed(t.Context(), "connect-"+h.topic); n != 1 {
		t.Fatalf("the committed offset is %d (%v), but the second record was refused", n, err)
	}
	refusing.Store(false)
	h.node = stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	h.connect(search.URL, nil)
	h.check()
}

func TestOnlyARefusedItemAndThoseBehindItAreSentAgain(t *testing.T) {
	for name, answer := range (stack.Props{
		"busy":         `{"status":429,"error":{"type":"rejected_execution_exception","reason":"the queue is full"}}`,
		"mapping race": `{"status":400,"error":{"type":"illegal_argument_exception","reason":"mapper [n] cannot be changed from type [long] to [text]"}}`,
	}) {
		t.Run(name, func(t *testing.T) {
			var requests, resent atomic.Int64
			r := newRig(t, "index.write.method=upsert", "connection.url="+beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
				if requests.Add(1) == 1 {
					refuseItem(w, r, behind, `"n":1`, answer)
					return
				}
				relay(w, r, behind, func(reply *httptest.ResponseRecorder) {
					resent.Add(int64(strings.Count(reply.Body.String(), `"update"`)))
				})
			}))
			r.write(`a {"n":1}`, `b {"n":2}`, `a {"n":3}`, `c {"n":4}`)
			r.expect(stack.Props{"a": `{"n":3}`, "b": `{"n":2}`, "c": `{"n":4}`})
			if resent.Load() != 2 {
				t.Errorf("%d items were sent again; want the two of key a", resent.Load())
			}
		})
	}
}

func TestARetriedRecordDoesNotReplaceALaterOne(t *testing.T) {
	var requests atomic.Int64
	r := newRig(t, "connection.url="+beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		if requests.Add(1) > 1 {
			behind.ServeHTTP(w, r)
			return
		}
		refuseItem(w, r, behind, `"n":1`, `{"status":429,"error":{"type":"rejected_execution_exception","reason":"the queue is full"}}`)
	}))
	r.write(`a {"n":1}`, `a {"n":2}`)
	r.expect(stack.Props{"a": `{"n":2}`})
}

func TestOnlyABusySpellIsExemptFromARetryLimit(t *testing.T) {
	var status, requests atomic.Int64
	r := newRig(t, "connection.url="+beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		if requests.Add(1) <= 5 {
			w.WriteHeader(int(status.Load()))
			return
		}
		behind.ServeHTTP(w, r)
	}))
	for code, busy := range map[int64]bool{http.StatusTooManyRequests: true, http.StatusServiceUnavailable: false} {
		status.Store(code)
		requests.Store(0)
		if err := r.sink.Write(r.Context(), r.batch(`a {}`)); !connector.IsTransient(err) || connector.IsBusy(err) != busy {
			t.Errorf("status %d: got %v, busy %t", code, err, connector.IsBusy(err))
		}
		r.write(`a {}`)
	}

	status.Store(http.StatusOK) // with an empty body, as from the wrong server
	requests.Store(0)
	r.expectRefused("connection.url")
}
