package jdbc

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/sqldb"
	"github.com/millrace/millrace/internal/wait"
)

// poller reads a task's inputs into pages, again and again.
type poller struct {
	*config
	task    connector.Task
	deal    deal
	offsets connector.Offsets
	handover

	session *sqldb.Session // nil after a failure
	inputs  []*input
	known   map[string]*input // all that were ever listed, by name
	listAt  time.Time
	began   time.Time // by the database's clock, if the source starts from now
}

// run ends with ctx. After an error it goes on once Read has taken that, so the
// runtime's back-off sets the pace.
func (p *poller) run(ctx context.Context) {
	defer p.disconnect()
	for ctx.Err() == nil {
		err := panics.Contain(func() error { return p.poll(ctx) })
		if err == nil {
			wait.Sleep(ctx, p.pollEvery)
			continue
		}
		p.disconnect()
		if !p.previewing { // where a write that was refused would pass for a failover
			err = p.endpoint.Classed(err)
		}
		select {
		case p.failures <- err:
		case <-ctx.Done():
		}
	}
}

func (p *poller) nextPage(ctx context.Context) (*page, error) {
	select {
	case page := <-p.empty:
		return page, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *poller) disconnect() {
	if p.session != nil {
		p.session.Close()
		p.session, p.listAt = nil, time.Time{}
	}
}

func (p *poller) poll(ctx context.Context) error {
	if err := p.prepare(ctx); err != nil {
		return err
	}
	var scans []*scan
	for _, in := range p.inputs {
		switch sc, err := p.plan(ctx, p.session, in); {
		case err != nil:
			return fmt.Errorf("%s: %w", in, err)
		case sc != nil:
			scans = append(scans, sc)
		}
	}
	if p.byID || p.byTime {
		var err error
		if scans, err = p.bound(ctx, scans); err != nil || len(scans) == 0 {
			return err
		}
		if err := p.awaitOpenTransactions(ctx); err != nil {
			return fmt.Errorf("waiting for open transactions: %w", err)
		}
	}
	for _, sc := range scans {
		if err := p.read(ctx, sc); err != nil {
			return fmt.Errorf("%s: %w", sc, err)
		}
	}
	return nil
}

// prepare connects and, when it is time, looks for tables.
func (p *poller) prepare(ctx context.Context) (err error) {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if p.session == nil {
		if p.session, err = p.endpoint.Connect(limited); err != nil {
			return err
		}
		if p.previewing && p.endpoint.ReadOnly != "" {
			if err := p.session.Exec(limited, p.endpoint.ReadOnly); err != nil {
				return err
			}
		}
	}
	if time.Now().Before(p.listAt) {
		return nil
	}
	if p.startNow && p.byTime && p.began.IsZero() {
		if err := p.begin(limited); err != nil {
			return err
		}
	}
	tables := []sqldb.Name{{}}
	if p.query == "" {
		if tables, err = p.selection.list(limited, p.session); err != nil {
			return err
		}
		p.warnOfMissing(tables)
		tables = slices.DeleteFunc(tables, func(table sqldb.Name) bool { return !p.deal.has(table, p.task) })
	}
	p.inputs = nil
	for _, table := range tables {
		in, err := p.input(table)
		if err != nil {
			return err
		}
		p.inputs = append(p.inputs, in)
	}
	p.listAt = time.Now().Add(p.selection.every)
	return nil
}

// begin settles what "now" means for timestamp.initial=-1. That is stored at once
// and for all tables, or one made or first filled before a restart would lose rows.
func (p *poller) begin(ctx context.Context) error {
	partition := tablePartition("millrace:start") // in a form that Java's offsets API takes too
	stored, err := readPosition(p.offsets.Offset(partition))
	if err != nil || stored.hasTime {
		p.began = stored.time
		return connector.Permanent(err)
	}
	now, err := p.clock(ctx)
	if err != nil {
		return err
	}
	page, err := p.nextPage(ctx)
	if err != nil {
		return err
	}
	p.began = now.Truncate(time.Second).Add(-time.Microsecond) // a column may keep only whole seconds
	page.position = connector.Position{Partition: partition, Offset: position{time: p.began, hasTime: true}.offset()}
	p.full <- page
	return nil
}

func (p *poller) warnOfMissing(tables []sqldb.Name) {
	missing := slices.DeleteFunc(slices.Clone(p.selection.whitelist), func(entry string) bool {
		return slices.ContainsFunc(tables, func(table sqldb.Name) bool { return names([]string{entry}, table) })
	})
	if p.task.ID == 0 && (len(tables) == 0 || len(missing) > 0) {
		p.task.Log.Warn("waiting for tables to appear; check their letter case, table.types and schema.pattern", "missing", missing)
	}
}

func (p *poller) input(table sqldb.Name) (in *input, err error) {
	if in = p.known[table.String()]; in != nil {
		return in, nil
	}
	start := p.start
	if p.startNow {
		start.time = p.began
	}
	if in, err = p.newInput(table, start, p.offsets); err != nil {
		return nil, fmt.Errorf("the offset of %s: %w", in, err)
	}
	p.known[table.String()] = in
	return in, nil
}
