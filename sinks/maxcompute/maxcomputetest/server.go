// Package maxcomputetest is a fake of MaxCompute's tunnel. It checks signatures,
// checksums and the documented limits. It shares no code with the sink, and was
// written from the service's documents and from what its two SDKs send.
package maxcomputetest

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// The one project and the one key that the fake knows.
const (
	Project   = "test_project"
	AccessID  = "test-id"
	AccessKey = "test-secret"
)

// Server is the service and its tunnel, on loopback.
type Server struct {
	*httptest.Server

	mu        sync.Mutex
	tables    map[string]*table
	sessions  map[string]*session
	intercept Interceptor
}

// Interceptor stands before the fake, which it calls through next, to cause faults.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Start returns a server that runs until t ends.
func Start(t interface{ Cleanup(func()) }) *Server {
	s := &Server{tables: map[string]*table{}, sessions: map[string]*session{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/projects/"+Project+"/tunnel", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.Host)) })
	routes.HandleFunc("/projects/"+Project+"/tables/{table}", s.handle(s.batch))
	routes.HandleFunc("/projects/"+Project+"/tables/{table}/streams", s.handle(s.stream))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		w.Header().Set("x-odps-request-id", "fake")
		switch {
		case r.Header.Get("Authorization") != signature(r):
			Refuse(w, http.StatusForbidden, "SignatureNotMatch")
		case intercept != nil:
			intercept(w, r, routes)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// Config returns the settings that point the sink at a table.
func (s *Server) Config(table string) map[string]string {
	return map[string]string{"endpoint": s.URL + "/api", "project": Project, "table": table, "access_id": AccessID, "access_key": AccessKey}
}

// Intercept sets or, with nil, removes the interceptor.
func (s *Server) Intercept(i Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = i
}

// Refuse answers with an error of the service.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"Code": code, "Message": "refused by the fake", "RequestId": "fake"})
}

func signature(r *http.Request) string {
	lines := []string{r.Method, r.Header.Get("Content-MD5"), r.Header.Get("Content-Type"), r.Header.Get("Date")}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-odps-") {
			lines = append(lines, lower+":"+r.Header.Get(name))
		}
	}
	resource, separator, query := strings.TrimPrefix(r.URL.Path, "/api"), "?", r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		resource, separator = resource+separator+name, "&"
		if value := query.Get(name); value != "" {
			resource += "=" + value
		}
	}
	mac := hmac.New(sha1.New, []byte(AccessKey))
	mac.Write([]byte(strings.Join(append(lines, resource), "\n")))
	return "ODPS " + AccessID + ":" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
}

type table struct {
	Columns       []column `json:"columns"`
	PartitionKeys []column `json:"partitionKeys"`

	partitions map[string][]row
	calls      map[string][]time.Time
}

// CreateTable makes an empty table. Columns are written as in "id bigint not null, v decimal(9,2)".
func (s *Server) CreateTable(name, columns string, partitionKeys ...string) {
	t := &table{PartitionKeys: []column{}, partitions: map[string][]row{}, calls: map[string][]time.Time{}}
	for definition := range strings.SplitSeq(columns, ", ") {
		words := strings.Fields(definition)
		t.Columns = append(t.Columns, column{words[0], words[1], len(words) == 2})
	}
	for _, key := range partitionKeys {
		t.PartitionKeys = append(t.PartitionKeys, column{key, "string", true})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables[name] = t
}

// Partitions returns the names of a table's partitions, sorted.
func (s *Server) Partitions(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.tables[name].partitions))
}

// Rows returns what a query of the table would show: each row's cells, joined by
// "|". Dates and times are in UTC.
func (s *Server) Rows(name string) (texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	partitions := s.tables[name].partitions
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		for _, row := range partitions[partition] {
			texts = append(texts, row.text)
		}
	}
	return texts
}

// refusal is an error of the service.
type refusal struct {
	status int
	code   string
}

func (r refusal) Error() string { return fmt.Sprint(r.status, " ", r.code) }

// admit counts a call against one of the table's limits.
func (t *table) admit(kind string, most int, per time.Duration) error {
	t.calls[kind] = slices.DeleteFunc(t.calls[kind], func(at time.Time) bool { return time.Since(at) > per })
	if len(t.calls[kind]) >= most {
		return refusal{http.StatusTooManyRequests, "FlowExceeded"}
	}
	t.calls[kind] = append(t.calls[kind], time.Now())
	return nil
}
