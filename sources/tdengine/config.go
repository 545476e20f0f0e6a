// Package tdengine is the TDengine source: it reads every table of a database,
// by subscription or by query, into records in line protocol or JSON.
package tdengine

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/tdengine"
	"github.com/millrace/millrace/internal/zone"
)

// Plugin returns the connector.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   "com.taosdata.kafka.connect.source.TDengineSourceConnector",
		Summary: "Reads the tables of a TDengine database, by subscription or by query, as line protocol or JSON.",
		Source:  func(s *connector.Settings) connector.SourceConfig { return readConfig(s) },
	}
}

type config struct {
	connection tdengine.Connection

	prefix, delimiter        string
	perTable, ignoreDatabase bool

	subscribe   bool
	group, from string
	initial     time.Time
	pageSize    int
	interval    time.Duration

	output output
}

// output is the form of the records.
type output struct {
	json, inArray bool
	precision     tdengine.Precision
	// truncate is set once the user has chosen the precision.
	truncate bool
}

func readConfig(root *connector.Settings) *config {
	c := &config{connection: tdengine.ReadConnection(root)}
	if c.connection.Database == "" {
		root.Fail("connection.database", "is required: it names the database to read")
	}
	s := root.Group("Topics")
	c.prefix = s.String("topic.prefix", "", "The start of each topic's name.", connector.Required())
	c.delimiter = s.String("topic.delimiter", "-", "What joins the prefix, the database and the table in a topic's name.")
	c.perTable = s.Bool("topic.per.stable", true, "Whether each super table and plain table has its own topic. If not, all go to prefix-database.")
	c.ignoreDatabase = s.Bool("topic.ignore.db", false, "Whether a table's topic is prefix-table, without the database.")
	s.Ignored("topic.delimeter", "the key is topic.delimiter")

	s = root.Group("Reading")
	c.subscribe = s.OneOf("read.method", "subscription", "A subscription gets every write. A query gets every row, but not later changes to it.",
		[]string{"subscription", "query"}) == "subscription"
	c.group = s.String("subscription.group.id", "", "The consumer group in TDengine, which holds the subscription's position.")
	if c.subscribe && c.group == "" {
		s.Fail("subscription.group.id", "is required, unless read.method=query")
	}
	c.from = s.OneOf("subscription.from", "latest", "Where a new group starts in the write-ahead log.", []string{"latest", earliest})
	c.initial = connector.Parse(s, "timestamp.initial", "",
		"A query reads the rows after this time, given as yyyy-MM-dd HH:mm:ss in the node's time zone. Without it, 1970.", parseInitial)
	c.initial = cmp.Or(c.initial, time.Unix(0, 0))
	c.pageSize = s.Int("fetch.max.rows", 4000, "The most rows of one query, unless more than that share a timestamp.", connector.AtLeast(1))
	c.interval = s.Millis("poll.interval.ms", time.Second, "The wait before a table that had no more rows is queried again. New tables are looked for every ten of these.", connector.AtLeast(1))
	s.Ignored("query.interval.ms", "fetch.max.rows bounds each query")
	s.Ignored("subscription.wal.only", "the Java connector does not use it either")
	s.Ignored("tables", "every table of the database is read, as in the Java connector")

	c.output = readOutput(root.Group("Records"), c.subscribe)
	return c
}

func readOutput(s *connector.Settings, subscribe bool) output {
	o := output{
		json:    s.OneOf("out.format", "line", "Line protocol, or a struct of the time, the columns and the tags.", []string{"line", "json"}) == "json",
		inArray: !s.Bool("out.format.json.no.array", true, "If false, each struct is in an array of its own.", connector.Rare()),
		precision: tdengine.ReadPrecision(s, "The unit of a record's time, which is cut to fit. Without it, ms, and a finer time is a bad record. "+
			"Lines from a query are always in ns."),
	}
	s.Ignored("output.format", "the key is out.format")
	if o.truncate = o.precision != 0; !o.truncate {
		o.precision = tdengine.Millis
	}
	if !o.json && !subscribe {
		o.precision = tdengine.Nanos
	}
	return o
}

func parseInitial(text string) (time.Time, error) {
	at, err := zone.ParseWall(time.DateTime, text, time.Local)
	if err != nil || at.After(time.Now()) {
		return time.Time{}, errors.New("use a time in the past, such as 2024-03-01 10:00:00")
	}
	return at, nil
}

// Split gives no task a list of tables: each finds its own, and so new ones too.
func (c *config) Split(_ context.Context, limit int) ([]map[string]string, error) {
	return slices.Repeat([]map[string]string{nil}, limit), nil
}

func (c *config) Open(ctx context.Context, task connector.Task, offsets connector.Offsets) (connector.Source, error) {
	client, err := c.connection.Open(task.Log)
	if err != nil {
		return nil, err
	}
	db := &database{config: c, task: task, client: client}
	if _, err := db.discover(ctx); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	if c.subscribe {
		return newSubscription(db, offsets), nil
	}
	return &queries{database: db, offsets: offsets, cursors: map[string]cursor{}, seed: maphash.MakeSeed()}, nil
}

// topicOf returns the Kafka topic of a table.
func (c *config) topicOf(table string) string {
	if !c.perTable {
		return c.prefix + c.delimiter + c.connection.Database
	}
	return c.feedOf(table)
}

// feedOf returns the topic that a table has if each has its own.
func (c *config) feedOf(table string) string {
	if c.perTable && c.ignoreDatabase {
		return c.prefix + c.delimiter + table
	}
	return c.prefix + c.delimiter + c.connection.Database + c.delimiter + table
}
