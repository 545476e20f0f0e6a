package tdenginetest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/tdengine"
)

type fake struct {
	// altering is held through a change of columns; see [fake.store].
	altering sync.Mutex

	mu        sync.Mutex
	databases map[string]*database
	topics    map[string]*topic
}

// refusal is an error of the server. The zero one is success.
type refusal struct {
	code    int
	message string
}

func (r refusal) failed() bool { return r.code != 0 }

var noDatabase = refusal{0x388, "Database not exist"}

type object = map[string]any

func newFake() http.Handler {
	f := &fake{databases: map[string]*database{}, topics: map[string]*topic{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /rest/tmq", f.serveConsumer)
	mux.HandleFunc("POST /rest/sql", f.serveSQL)
	mux.HandleFunc("POST /influxdb/v1/write", func(w http.ResponseWriter, r *http.Request) {
		// Any other word, us too, means nanoseconds.
		unit := max(1, map[string]time.Duration{"u": time.Microsecond, "ms": time.Millisecond, "s": time.Second}[r.URL.Query().Get("precision")])
		f.serveWrite(w, r, r.URL.Query().Get("db"), "internal error", func(body string) ([]point, refusal) { return parseLines(body, unit) })
	})
	mux.HandleFunc("POST /opentsdb/v1/put/json/{db}", func(w http.ResponseWriter, r *http.Request) {
		f.serveWrite(w, r, r.PathValue("db"), http.StatusInternalServerError, parseJSON)
	})
	return mux
}

func checkLogin(name, secret string) refusal {
	switch {
	case name != user:
		return refusal{0x351, "Invalid user"}
	case secret != password:
		return refusal{0x357, "Authentication failure"}
	default:
		return refusal{}
	}
}

func readRequest(r *http.Request) (string, refusal) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return "", refusal{0xffff, err.Error()}
	}
	name, secret, _ := r.BasicAuth()
	return string(body), checkLogin(name, secret)
}

func respond(w http.ResponseWriter, status int, reply object) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // NaN leaves the body empty, as it does on the server
}

func (f *fake) serveWrite(w http.ResponseWriter, r *http.Request, db string, code any, parse func(string) ([]point, refusal)) {
	body, refused := readRequest(r)
	var points []point
	if !refused.failed() {
		points, refused = parse(body)
	}
	if !refused.failed() {
		refused = f.store(identifier(db), points)
	}
	if refused.failed() {
		respond(w, http.StatusInternalServerError, object{"code": code, "message": fmt.Sprintf("[%#x] %s", refused.code, refused.message)})
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// store writes points. Adding columns to a table takes a moment, and another
// write that needs to do so meanwhile is refused as if its data were wrong.
func (f *fake) store(name string, points []point) refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	db := f.databases[name]
	if db == nil {
		return noDatabase
	}
	if db.lacksColumns(points) {
		if !f.altering.TryLock() {
			return invalidFormat
		}
		defer f.altering.Unlock()
		f.mu.Unlock()
		time.Sleep(5 * time.Millisecond)
		f.mu.Lock()
	}
	return db.write(points)
}

// identifier folds a name as SQL does.
func identifier(text string) string {
	if quoted, ok := strings.CutPrefix(text, "`"); ok {
		return strings.TrimSuffix(quoted, "`")
	}
	return strings.ToLower(text)
}

// cell is a value of a point: bool, int64, uint64, float32, float64, string or []byte.
type cell struct {
	column
	value any
}

type column struct {
	name string
	typ  tdengine.Type
	tag  bool
}

type point struct {
	measurement string
	cells       []cell
	nanos       int64 // 0 for the server's clock
}
