// Package jdbc is the source that polls the tables of a SQL database.
package jdbc

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/lazy"
	"github.com/millrace/millrace/internal/sqldb"
)

// Plugin returns the source, under Confluent's and Aiven's class names.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   "io.confluent.connect.jdbc.JdbcSourceConnector",
		Aliases: []string{"io.aiven.connect.jdbc.JdbcSourceConnector"},
		Summary: "Polls the tables of a SQL database, or a query, for new and changed rows.",
		Source:  configure,
	}
}

type config struct {
	endpoint    *sqldb.Endpoint
	topicPrefix string
	query       string
	previewing  bool
	suffix      string
	selection   selection

	byID, byTime bool // neither in bulk mode
	idColumn     columnChoice
	timeColumns  columnChoice
	requireValue bool
	start        position // of a table with no offset
	startNow     bool

	pollEvery, delay time.Duration
	awaitCommits     bool
	grace            time.Duration
	pageRows         int

	numeric      string
	mapsDecimals bool
	granularity  string
}

func configure(s *connector.Settings) connector.SourceConfig {
	c := &config{endpoint: sqldb.ReadEndpoint(s, true)}
	c.readInput(s.Group("Tables"))
	c.readMode(s.Group("Mode"))
	c.readPolling(s.Group("Polling"))
	c.readTypes(s.Group("Types"))
	return c
}

func (c *config) readInput(s *connector.Settings) {
	c.topicPrefix = s.String("topic.prefix", "", "What comes before a table's name in its topic. With a query, the whole topic.")
	c.query = s.String("query", "", "A SELECT to read in place of tables. It may have a WHERE of its own.")
	masked := s.Secret("query.masked", "A query that is to be kept secret.", connector.Rare())
	if c.query != "" && masked != "" {
		s.Fail("query.masked", "cannot be used with query; remove one")
	}
	c.query = strings.TrimRight(cmp.Or(c.query, masked), "; \t\r\n")
	c.suffix = s.String("query.suffix", "", "SQL to put at the end of each query for rows.", connector.Rare())
	c.selection = readSelection(s)
	if c.query != "" && c.selection.filters() {
		s.Fail("query", "cannot be used with lists of tables; remove one or the other")
	}
	if c.query != "" && c.topicPrefix == "" {
		s.Fail("topic.prefix", "must name the topic when there is a query")
	}
}

var limiting = lazy.Regexp(`(?i)\b(limit|fetch)\b`)

func (c *config) readMode(s *connector.Settings) {
	mode := s.OneOf("mode", "", "How new rows are told from old ones.",
		[]string{"bulk", "incrementing", "timestamp", "timestamp+incrementing"}, connector.Required())
	c.byID, c.byTime = strings.HasSuffix(mode, "incrementing"), strings.HasPrefix(mode, "timestamp")
	if name := s.String("incrementing.column.name", "", "The column whose values only rise. By default, the one that the database counts up."); name != "" {
		c.idColumn.names = []string{name}
	}
	c.idColumn.readMapping(s, "incrementing.column.mapping", "Entries of the form regex:column, for tables whose columns differ.")
	c.timeColumns.names = s.List("timestamp.column.name", "", "The column that holds the time of a row's last change. Of several, the first that is not null counts.")
	c.timeColumns.readMapping(s, "timestamp.columns.mapping", "Entries of the form regex:[column|column], for tables whose columns differ.")
	switch {
	case c.byTime && c.timeColumns.names == nil && c.timeColumns.rules == nil:
		s.Fail("timestamp.column.name", "is required when mode is %s", mode)
	case c.byID && c.query != "" && c.idColumn.names == nil:
		s.Fail("incrementing.column.name", "is required with a query when mode is %s", mode)
	case c.byTime && !c.byID && limiting().MatchString(c.suffix):
		s.Fail("query.suffix", "would lose rows by stopping among those that share a timestamp; remove it, as results are streamed")
	}
	c.requireValue = s.Bool("validate.non.null", true, "Whether to refuse a table whose offset columns may be null, and a query that has null in them when its task starts. Rows with null there are never read.")

	if id := s.Int64("incrementing.initial", -1, "With no offset yet, only ids above this are read; -1 reads all.", connector.Rare()); id != -1 {
		c.start.id, c.start.hasID = id, true
	}
	aivens := s.Int64("timestamp.initial.ms", 0, "Aiven's form of timestamp.initial.", connector.Rare())
	millis := cmp.Or(s.Int64("timestamp.initial", 0, "With no offset yet, only rows after this time, in epoch milliseconds, are read; 0 reads all, and -1 those from now on."), aivens)
	c.start.time, c.start.hasTime, c.startNow = time.UnixMilli(millis), millis != 0, millis == -1
}

func (c *config) readPolling(s *connector.Settings) {
	c.pollEvery = s.Millis("poll.interval.ms", 5*time.Second, "The wait after one poll before the next.")
	c.pageRows = s.Int("batch.max.rows", 1000, "The most rows handed on at a time. It never limits a query.", connector.AtLeast(1))
	c.delay = s.Millis("timestamp.delay.interval.ms", 0, "How old a timestamp must be before its row is read. Use it if clients set timestamps by their own clocks.")
	c.awaitCommits = s.Bool("millrace.late.commits.wait", true, "Whether rows are held back until the transactions that could commit earlier ones have ended.")
	c.grace = s.Millis("millrace.late.commits.grace.ms", 0,
		"Allows a database that does not show its open transactions, such as a replica: rows are held back for this long, and one that commits later is missed.")
	s.Ignored("transaction.isolation.mode", "each query is a transaction of its own that sees committed rows")
	s.Ignored("query.retry.attempts", "a query is tried for as long as an outage lasts")
	for _, key := range []string{"max.buffer.size", "poll.linger.ms", "table.monitoring.startup.polling.limit.ms", "engine.shutdown.timeout"} {
		s.Ignored(key, "it tunes the Java connector's threads")
	}
}

func (c *config) readTypes(s *connector.Settings) {
	fallback := "none"
	if s.Bool("numeric.precision.mapping", false, "The older form of numeric.mapping=precision_only.", connector.Rare()) {
		fallback = "precision_only"
	}
	c.numeric = cmp.Or(s.OneOf("numeric.mapping", "", "Which NUMERIC columns become integers or float64 in place of decimals. By default none.",
		[]string{"none", "precision_only", "best_fit", "best_fit_eager_double"}), fallback)
	c.mapsDecimals = s.Bool("millrace.numeric.mapping.decimal", false, "Whether numeric.mapping also covers columns that the database calls DECIMAL, as MySQL does all.")
	c.granularity = s.OneOf("timestamp.granularity", "connect_logical", "How timestamps appear in records. Connect's own type keeps milliseconds.", []string{
		"connect_logical", "micros_long", "micros_string", "micros_iso_datetime_string", "nanos_long", "nanos_string", "nanos_iso_datetime_string",
	})
}

func (c *config) Check(ctx context.Context) []connector.Problem {
	return c.endpoint.Try(ctx, c.checkSight)
}

func (c *config) ResumesExactly() error {
	if !c.byID {
		return errors.New("only the modes incrementing and timestamp+incrementing give each row a position of its own")
	}
	return nil
}

func (c *config) CheckOffset(p connector.Position) error {
	_, table := p.Partition["table"].(string)
	if !table && p.Partition["query"] != "query" {
		return errors.New(`the partition must be {"protocol":"1","table":"NAME"} or {"query":"query"}`)
	}
	_, err := readPosition(p.Offset)
	return err
}
