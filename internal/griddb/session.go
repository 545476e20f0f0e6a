package griddb

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net"
	"time"

	"github.com/millrace/millrace/internal/griddb/wire"
)

// featureLevel asks for the types and replies of GridDB 5.6.
const featureLevel = 7

// errClosed is not driver.ErrBadConn, which would have database/sql run a statement again.
var errClosed = fmt.Errorf("the connection to GridDB: %w", net.ErrClosed)

// session is a logged-in socket that carries one request at a time.
type session struct {
	socket  net.Conn
	framing wire.Framing
	client  [16]byte // with a query's id, it names the query in the cluster
	request int64    // the id of the latest request
	out     wire.Writer
	closed  bool
}

func openSession(ctx context.Context, node string, c *config) (*session, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", node)
	if err != nil {
		return nil, err
	}
	s := &session{socket: socket, framing: wire.Framing{IPv6: socket.RemoteAddr().(*net.TCPAddr).IP.To4() == nil}}
	rand.Read(s.client[:])
	if err = s.Ping(ctx); err == nil {
		err = s.login(ctx, c)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// Ping sends the greeting, which the server takes at any time.
func (s *session) Ping(ctx context.Context) error {
	_, err := s.call(ctx, wire.Connect, 0, func(w *wire.Writer) {
		w.Int32(wire.Version)
		w.Block(func() {
			w.Bool(true)  // plain TCP
			w.Bool(false) // TLS
		})
	})
	return err
}

func (s *session) login(ctx context.Context, c *config) error {
	digest := sha256.Sum256([]byte(c.password))
	_, err := s.call(ctx, wire.Login, 0, func(w *wire.Writer) {
		w.Block(func() {
			w.Int16(wire.OptionDatabase)
			w.Text(c.database)
			w.Int16(wire.OptionGroup)
			w.Block(func() { writeSessionOptions(w, c) })
		})
		w.Text(c.user)
		w.Text(hex.EncodeToString(digest[:]))
		w.Int32(math.MaxInt32) // the server's own time-outs fire late, so we keep ours
		w.Bool(true)
		w.Text(c.cluster)
		w.Byte(0)
	})
	return err
}

func writeSessionOptions(w *wire.Writer, c *config) {
	w.Int16(wire.OptionFeatureLevel)
	w.Int32(featureLevel)
	if c.application != "" {
		w.Int16(wire.OptionApplication)
		w.Text(c.application)
	}
	if c.zone != nil {
		_, seconds := time.Now().In(c.zone).Zone()
		w.Int16(wire.OptionZoneOffset)
		w.Int64(int64(seconds) * 1000)
	}
}

// call sends a request and returns the body of its reply. If ctx ends first, the server is told to
// cancel the query, unless that is 0. Any failure but an [Error] leaves the stream at an unknown
// place, and so closes the session.
func (s *session) call(ctx context.Context, message wire.Message, query int64, body func(*wire.Writer)) (*wire.Reader, error) {
	if s.closed {
		return nil, errClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.request++
	if s.compose(message, body); len(s.out.Bytes) > wire.MaxFrame {
		return nil, fmt.Errorf("a statement of %d bytes is over the limit of %d", len(s.out.Bytes), wire.MaxFrame)
	}

	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = s.socket.SetDeadline(time.Now())
		close(interrupted)
	})
	var reply *wire.Reader
	_, err := s.socket.Write(s.out.Bytes)
	sent := err == nil
	if sent {
		reply, err = s.receive(message)
	}
	if !stop() {
		<-interrupted
		_ = s.socket.SetDeadline(time.Time{})
	}
	if _, answered := errors.AsType[*Error](err); err == nil || answered {
		return reply, err
	}
	if ctx.Err() != nil {
		err = ctx.Err()
		if sent && query != 0 {
			s.cancel(query)
		}
	}
	_ = s.Close()
	return nil, fmt.Errorf("no reply from GridDB: %w", err)
}

func (s *session) compose(message wire.Message, body func(*wire.Writer)) {
	w := &s.out
	w.Bytes = w.Bytes[:0]
	s.framing.Write(w, func() {
		w.Int32(int32(message))
		w.Int32(0) // the partition
		w.Statement(message, s.request)
		body(w)
	})
}

func (s *session) receive(message wire.Message) (*wire.Reader, error) {
	r, err := s.framing.Read(s.socket)
	if err != nil {
		return nil, err
	}
	if wire.Message(r.Int32()) != message || r.Statement(message) != s.request {
		return nil, wire.ErrMalformed
	}
	if status := r.Byte(); status != wire.StatusOK {
		return nil, readError(r, status)
	}
	return r, r.Err()
}

// cancel is a courtesy to the server, so its failure is of no interest.
func (s *session) cancel(query int64) {
	s.compose(wire.Cancel, func(w *wire.Writer) {
		w.Raw(s.client[:])
		w.Int64(query)
	})
	_ = s.socket.SetDeadline(time.Now().Add(time.Second))
	_, _ = s.socket.Write(s.out.Bytes)
}

// IsValid keeps a closed session out of the pool.
func (s *session) IsValid() bool { return !s.closed }

// Close makes the server free all queries of the session.
func (s *session) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	return s.socket.Close()
}
