package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Session is one connection, for one goroutine at a time.
type Session struct {
	*Endpoint
	Conn *sql.Conn

	pool     *sql.DB
	prepared map[string]*sql.Stmt
	buffer   []byte // for the text of a statement or its data
	repeats  repeats
	skew     time.Duration
	// manual means that the last Begin still holds, so a statement would open a transaction.
	manual bool
	// transacting is set within [Session.Transact], for a dialect whose Write begins the transaction.
	transacting bool
}

// Connect opens a session.
func (e *Endpoint) Connect(ctx context.Context) (*Session, error) {
	connector, err := e.connector()
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", e.Name, err)
	}
	s := &Session{Endpoint: e, pool: sql.OpenDB(connector), prepared: map[string]*sql.Stmt{}}
	if s.Conn, err = s.pool.Conn(ctx); err != nil {
		_ = s.pool.Close()
		if e.tlsCure != "" && isUnverifiable(err) {
			err = fmt.Errorf("%w; TLS is verified unless %s says otherwise: %s", err, urlKey, e.tlsCure)
		}
		return nil, fmt.Errorf("cannot connect to %s: %w", e.Name, err)
	}
	s.manual = s.Autocommit != "" // The server or the URL may have switched autocommit off.
	if err = s.autocommit(ctx); err == nil && s.Skew != nil {
		s.skew, err = s.Skew(ctx, s)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot connect to %s: %w", e.Name, err)
	}
	return s, nil
}

// Close ends the session, and with it any open transaction. That cannot fail in
// a way that matters: all that was to be kept has been committed.
func (s *Session) Close() {
	s.forgetStatements()
	_ = s.Conn.Close()
	_ = s.pool.Close()
}

func (s *Session) forgetStatements() {
	for _, statement := range s.prepared {
		_ = statement.Close()
	}
	clear(s.prepared)
}

// prepare returns a statement that lasts until the next call.
func (s *Session) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	const mostKept = 32
	if statement, ok := s.prepared[query]; ok {
		return statement, nil
	}
	if len(s.prepared) == mostKept {
		s.forgetStatements()
	}
	statement, err := s.Conn.PrepareContext(ctx, query)
	if err == nil {
		s.prepared[query] = statement
	}
	return statement, err
}

// Exec runs a statement that has no parameters.
func (s *Session) Exec(ctx context.Context, statement string) error {
	if err := s.autocommit(ctx); err != nil {
		return err
	}
	_, err := s.Conn.ExecContext(ctx, statement)
	return err
}

// Collect returns a T for each row of a query. fields says where its columns go.
func Collect[T any](ctx context.Context, s *Session, fields func(*T) []any, query string, args ...any) ([]T, error) {
	if err := s.autocommit(ctx); err != nil {
		return nil, err
	}
	rows, err := s.Conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func textField(text *string) []any { return []any{text} }

func listedFields(l *Listed) []any { return []any{&l.Name.Schema, &l.Name.Table, &l.Type} }

// Transact runs write in a transaction. After an error other than a [BadRow] the
// session must be closed.
func (s *Session) Transact(ctx context.Context, write func() error) error {
	begun := s.manual
	s.manual, s.transacting = false, true
	defer func() { s.manual, s.transacting = s.Autocommit != "", false }()
	if s.Begin != "" && !begun {
		if err := s.Exec(ctx, s.Begin); err != nil {
			return err
		}
	}
	err := write()
	if err == nil {
		err = s.Exec(ctx, "COMMIT")
	}
	if err != nil && s.Fault(err) == BadRow {
		if failure := s.Exec(ctx, "ROLLBACK"); failure != nil && s.Fault(failure) == Outage {
			return failure
		}
	}
	return err
}

// autocommit precedes a statement outside [Session.Transact], which nothing else would commit.
func (s *Session) autocommit(ctx context.Context) error {
	if !s.manual {
		return nil
	}
	s.manual = false
	return s.Exec(ctx, s.Autocommit)
}
