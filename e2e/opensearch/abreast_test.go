//go:build e2e

package opensearch

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/e2e/stack"
)

// largeBatch returns 15 rounds of records for 20 keys, and what they leave.
func largeBatch() (lines []string, want stack.Props) {
	want = stack.Props{}
	for n := range 300 {
		key := fmt.Sprint("k", n%20)
		want[key] = fmt.Sprintf(`{"n":%d,"pad":"%s"}`, n, strings.Repeat("-", 1000))
		lines = append(lines, key+" "+want[key])
	}
	return lines, want
}

func peek(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func TestALargeBatchIsDividedOnlyWhereOrderAllows(t *testing.T) {
	for name, c := range map[string]struct {
		writers, index string
		first, divided bool
	}{
		"by default":      {writers: "5", index: `{}`, divided: true},
		"the first batch": {writers: "5", index: `{}`, first: true},
		"one in flight":   {writers: "1", index: `{}`},
		"ingest pipeline": {writers: "5", index: `{"settings":{"default_pipeline":"divided"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			var watching, divided atomic.Bool
			r := newRig(t, "index.write.method=upsert", "max.in.flight.requests="+c.writers,
				"connection.url="+beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
					if watching.Swap(false) { // The server's limits may cut later requests in other ways.
						body := peek(r)
						for key := range 20 {
							if !bytes.Contains(body, fmt.Appendf(nil, `"k%d"`, key)) {
								divided.Store(true)
							}
						}
					}
					behind.ServeHTTP(w, r)
				}))
			search.Must(t, http.MethodPut, "/_ingest/pipeline/divided", `{"processors":[]}`)
			search.Must(t, http.MethodPut, "/"+r.topic, c.index)
			lines, want := largeBatch()
			if !c.first {
				r.write(lines[0])
			}
			watching.Store(true)
			r.write(lines...)
			r.expect(want)
			if divided.Load() != c.divided {
				t.Errorf("divided by id: %t, want %t", divided.Load(), c.divided)
			}
		})
	}
}

func TestAStopInOneHalfWaitsForTheOthersRetry(t *testing.T) {
	const bad = `{"n":"no number"}`
	r := newRig(t, "connection.url="+beforeBulks(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		if body := peek(r); bytes.Contains(body, []byte(bad)) || bytes.Contains(body, []byte("opening")) {
			behind.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}), "index.write.method=upsert")
	search.Must(t, http.MethodPut, "/"+r.topic, `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	r.write(`opening {"n":0}`) // The first batch is never divided.
	lines, _ := largeBatch()
	for key := range 8 { // so that each half has its turn
		batch := r.batch(append(lines, fmt.Sprint("k", key, " ", bad))...)
		if err := r.sink.Write(t.Context(), batch); !connector.IsTransient(err) {
			t.Errorf("with key %d at fault: %v", key, err)
		}
	}
}
