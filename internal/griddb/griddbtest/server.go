// Package griddbtest is a GridDB for tests: a fake that speaks the real protocol, or the real
// server that the environment names.
//
// The fake has GridDB's rules for names, keys, types and values, its error codes, and its partly
// applied inserts. It leaves the evaluation of queries to SQLite, so it takes more SQL than GridDB does.
package griddbtest

import (
	"crypto/sha256"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/griddb"
	"github.com/millrace/millrace/internal/griddb/wire"
)

// Fault is what goes wrong with a statement.
type Fault int

// The faults.
const (
	LoseReply Fault = iota + 1 // it runs, and the connection is cut
	Stall                      // it neither runs nor is answered
	Refuse                     // the node has left its cluster
)

// Server is a fake node of the cluster defaultCluster.
type Server struct {
	Addr, URL string
	// Cancelled counts the stalled queries that their clients have cancelled.
	Cancelled atomic.Int32
	// OpenQueries is how many queries clients have started and not closed.
	OpenQueries atomic.Int32

	mu         sync.Mutex
	store      *store
	faults     map[string]Fault
	statements []string
}

// Start runs a fake on loopback until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Addr: listener.Addr().String(), store: newStore(t), faults: map[string]Fault{}}
	s.URL = "jdbc:gs://" + s.Addr + "/defaultCluster/public"
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go (&peer{Server: s, queries: map[int64]*query{}}).serve(socket)
		}
	}()
	return s
}

// FailOnce makes the fault strike the next statement that starts with prefix.
func (s *Server) FailOnce(prefix string, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[prefix] = fault
}

// Statements returns those that were run and start with prefix.
func (s *Server) Statements(prefix string) (matching []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range s.statements {
		if strings.HasPrefix(text, prefix) {
			matching = append(matching, text)
		}
	}
	return matching
}

var errStalled = errors.New("stalled")

func (s *Server) execute(text string, parameters []driver.Value) (outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var fault Fault
	for prefix, waiting := range s.faults {
		if strings.HasPrefix(text, prefix) {
			fault = waiting
			delete(s.faults, prefix)
			break
		}
	}
	switch fault {
	case Stall:
		return outcome{}, errStalled
	case Refuse:
		return outcome{}, &griddb.Error{Code: griddb.CodeNotInCluster, Unavailable: true}
	}
	s.statements = append(s.statements, text)
	result, err := s.store.execute(text, parameters)
	if fault == LoseReply {
		err = io.EOF
	}
	return result, err
}

// peer is the server's side of one connection.
type peer struct {
	*Server
	loggedIn bool
	queries  map[int64]*query
}

type query struct {
	text string
	outcome
}

func (p *peer) serve(socket net.Conn) {
	defer socket.Close()
	defer func() { p.OpenQueries.Add(-int32(len(p.queries))) }()
	for {
		r, err := wire.Framing{}.Read(socket)
		if err != nil {
			return
		}
		message, _ := wire.Message(r.Int32()), r.Int32()
		id := r.Statement(message)
		var body, reply wire.Writer
		switch {
		case message == wire.Connect:
			body.Raw([]byte{0, 0xf7, 0xff, 0xff, 0xff, 0, 2, 0, 0, 0, 1, 0})
		case message == wire.Login:
			err = p.login(r, &body)
		case message == wire.SQL && p.loggedIn:
			err = p.sql(r, &body)
		case message == wire.Cancel:
			if r.Raw(16); p.queries[r.Int64()] != nil {
				p.Cancelled.Add(1)
			}
			continue
		default:
			return
		}
		refusal, refused := errors.AsType[*griddb.Error](err)
		if errors.Is(err, errStalled) {
			continue
		}
		if err != nil && !refused {
			return
		}
		wire.Framing{}.Write(&reply, func() {
			reply.Int32(int32(message))
			reply.Statement(message, id)
			if refused {
				writeError(&reply, refusal)
			} else {
				reply.Byte(wire.StatusOK)
				reply.Raw(body.Bytes)
			}
		})
		if _, err := socket.Write(reply.Bytes); err != nil {
			return
		}
	}
}

func writeError(w *wire.Writer, e *griddb.Error) {
	if e.Unavailable {
		w.Byte(wire.StatusRefused)
	} else {
		w.Byte(wire.StatusStatementError)
	}
	w.Int32(1)
	w.Int32(int32(e.Code))
	for _, text := range []string{e.Message, "type", "file", "function"} {
		w.Text(text)
	}
	w.Int32(0) // line
	w.Text("ERROR_NAME")
	w.Int32(0) // parameters
}

func (p *peer) login(r *wire.Reader, w *wire.Writer) error {
	options := wire.NewReader(r.Block())
	_, database := options.Int16(), options.Text()
	user, password, _, _, cluster := r.Text(), r.Text(), r.Int32(), r.Byte(), r.Text()
	digest := sha256.Sum256([]byte("admin"))
	switch {
	case cluster != "" && cluster != "defaultCluster":
		return &griddb.Error{Code: griddb.CodeWrongCluster, Unavailable: true}
	case user != "admin" || password != hex.EncodeToString(digest[:]) || database != "public":
		return &griddb.Error{Code: griddb.CodeLoginRefused}
	}
	p.loggedIn = true
	w.Raw(make([]byte, 9))
	return r.Err()
}

func (p *peer) sql(r *wire.Reader, w *wire.Writer) (err error) {
	_, isNew, operation := r.Raw(16), r.Byte() == 1, wire.Operation(r.Int32())
	id, older, _ := r.Int64(), r.Int64(), r.Raw(2)
	var parameters []driver.Value
	if r.Bool() {
		table, err := r.Table(int(r.Int64()))
		if err != nil {
			return err
		}
		parameters = make([]driver.Value, len(table.Columns))
		if err := table.Next(parameters); err != nil {
			return err
		}
	}
	_, _ = r.Block(), r.Int32() // options, and the number of texts
	p.closeQuery(older)
	if isNew {
		p.queries[id] = &query{text: r.Text()}
		p.OpenQueries.Add(1)
	}
	q := p.queries[id]
	switch {
	case q == nil, isNew && parameters != nil:
		return refuse(200007, "no such query, or parameters along with a text")
	case operation == wire.Execute && !isNew && parameters == nil:
		return refuse(250002, "a prepared statement needs a block of parameters")
	case operation == wire.Execute:
		q.outcome, err = p.execute(q.text, parameters)
	case operation == wire.Close:
		p.closeQuery(id)
		q.outcome = outcome{}
	}
	q.writePage(w)
	return errors.Join(err, r.Err())
}

func (p *peer) closeQuery(id int64) {
	if p.queries[id] != nil {
		delete(p.queries, id)
		p.OpenQueries.Add(-1)
	}
}

func (q *query) writePage(w *wire.Writer) {
	const pageRows = 1000
	w.Raw([]byte{0, 1}) // in a transaction, autocommit
	w.Int32(1)          // results
	w.Int32(int32(q.changed))
	w.Int32(0) // parameters
	if w.Bool(q.columns != nil); q.columns != nil {
		page := q.rows[:min(len(q.rows), pageRows)]
		q.rows = q.rows[len(page):]
		w.Bool(len(q.rows) > 0)
		w.Int32(int32(len(page)))
		w.Table(q.columns, page)
	}
	w.Int32(0) // settings
}
