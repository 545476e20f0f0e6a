package jdbc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/sqldb"
	"github.com/millrace/millrace/internal/wait"
)

// An offset must not pass a row that is still to be committed. So a poll first
// fixes how far it will read, then waits for the transactions that were open at
// that moment, and only then reads. Any later transaction draws a later id or time.

// bound sets how far each scan reads, and drops those that have nothing new.
func (p *poller) bound(ctx context.Context, scans []*scan) ([]*scan, error) {
	if p.byTime {
		now, err := p.clock(ctx)
		// A column may keep only whole seconds, and a statement's time is taken a moment
		// before its transaction shows.
		end := now.Add(-p.delay)
		if p.awaitCommits {
			end = end.Add(-time.Second).Truncate(time.Second)
		}
		// If the clocks went back in between, a column without a zone would take the end for an hour later.
		_, offsetThen := end.In(p.endpoint.Zone).Zone()
		_, offsetNow := now.In(p.endpoint.Zone).Zone()
		end = end.Add(-time.Duration(max(0, offsetThen-offsetNow)) * time.Second)
		for _, sc := range scans {
			sc.until.time = end
		}
		return scans, err
	}
	var behind []*scan
	for _, sc := range scans {
		last, err := p.session.SelectOne(ctx, "SELECT MAX("+p.session.Quoted("q", sc.id)+") FROM "+sc.from+" q", connector.KindInt64)
		if err != nil {
			return nil, fmt.Errorf("%s: the highest value in %q, which must be a whole number of 64 bits: %w", sc, sc.id, err)
		}
		if sc.until.id = last.Int(); !last.IsNull() && (!sc.at.hasID || last.Int() > sc.at.id) {
			behind = append(behind, sc)
		}
	}
	return behind, nil
}

func (p *poller) clock(ctx context.Context) (time.Time, error) {
	now, err := p.session.SelectOne(ctx, p.session.Clock, connector.KindTimestamp)
	return now.Time(), err
}

// checkSight refuses a database on which a poll could not wait for open transactions.
func (c *config) checkSight(ctx context.Context, s *sqldb.Session) error {
	if !c.byID && !c.byTime || !c.awaitCommits || c.grace > 0 || s.Transactions == nil {
		return nil
	}
	if _, err := s.Transactions(ctx, s, c.byTime); errors.Is(err, sqldb.ErrBlind) {
		return withGraceCure(err)
	}
	return nil // any other failure is for the task to report or outlast
}

func withGraceCure(blind error) error {
	return fmt.Errorf("%w, or set millrace.late.commits.grace.ms to the longest that a transaction and its replication can take", blind)
}

// awaitOpenTransactions returns once those that are open now have ended.
func (p *poller) awaitOpenTransactions(ctx context.Context) error {
	const longestPause, worthAWarning = time.Second, time.Minute
	if !p.awaitCommits || p.session.Transactions == nil {
		return nil
	}
	awaited, err := p.session.Transactions(ctx, p.session, p.byTime)
	if errors.Is(err, sqldb.ErrBlind) {
		if p.grace == 0 {
			return withGraceCure(err)
		}
		return wait.For(ctx, p.grace)
	}
	warnAt := time.Now().Add(worthAWarning)
	for pause := 2 * time.Millisecond; err == nil && len(awaited) > 0; pause = min(2*pause, longestPause) {
		if time.Now().After(warnAt) {
			p.task.Log.Warn("holding rows back until a long transaction ends, as it may commit earlier ones", "waiting_for", awaited[0])
			warnAt = time.Now().Add(worthAWarning)
		}
		if err = wait.For(ctx, pause); err == nil {
			var open []string
			open, err = p.session.Transactions(ctx, p.session, p.byTime)
			awaited = slices.DeleteFunc(awaited, func(name string) bool { return !slices.Contains(open, name) })
		}
	}
	return err
}
