// Package jdbc is the sink that writes records to the tables of a SQL database.
package jdbc

import (
	"context"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/lazy"
	"github.com/millrace/millrace/internal/sqldb"
)

// Plugin returns the sink, under Confluent's and Aiven's class names.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   "io.confluent.connect.jdbc.JdbcSinkConnector",
		Aliases: []string{"io.aiven.connect.jdbc.JdbcSinkConnector"},
		Summary: "Writes records to the tables of a SQL database.",
		Sink:    configure,
	}
}

// The values of pk.mode.
const (
	noKey       = "none"
	kafkaKey    = "kafka"
	recordKey   = "record_key"
	recordValue = "record_value"
)

type config struct {
	endpoint *sqldb.Endpoint

	operation sqldb.Operation
	deletes   bool
	limits    connector.Limits

	tableFormat    string
	normalize      bool
	tableOfTopic   map[string]string
	create, evolve bool

	keyMode         string
	keyFields       []string
	whitelist       []string
	useDefaults     bool
	stringColumn    string
	timestampFields []string
	timestampDigits int // after the second
}

func configure(s *connector.Settings) connector.SinkConfig {
	c := &config{endpoint: sqldb.ReadEndpoint(s, false)}
	c.readWrites(s.Group("Writes"))
	c.readTables(s.Group("Tables"))
	c.readColumns(s.Group("Columns"))
	switch {
	case c.operation != sqldb.Insert && c.keyMode == noKey:
		s.Fail("pk.mode", "must say where the key is for this insert.mode: kafka, record_key or record_value")
	case c.deletes && c.keyMode != recordKey:
		s.Fail("pk.mode", "must be record_key when delete.enabled is true")
	}
	return c
}

func (c *config) readWrites(s *connector.Settings) {
	mode := s.OneOf("insert.mode", "insert", "What a record does to its row. Aiven's multi is the same as insert.", []string{"insert", "upsert", "update", "multi"})
	c.operation = map[string]sqldb.Operation{"upsert": sqldb.Upsert, "update": sqldb.Update}[mode]
	c.deletes = s.Bool("delete.enabled", false, "Whether a tombstone deletes the row of its key. If not, it is a bad record.")
	c.limits.Bytes = 1 << 20 // Each batch waits for a commit.
	c.limits.Records = s.Int("batch.size", 3000, "The most records written in one transaction.", connector.AtLeast(0))
	retries := s.Int("max.retries", -1, "How often a write is tried again in an outage before the task fails; -1 is for ever.", connector.AtLeast(-1))
	backoff := s.Millis("retry.backoff.ms", 3*time.Second, "With max.retries, the task goes on trying for at least this long for each retry.")
	if retries >= 0 {
		c.limits.Attempts, c.limits.HoldOut = retries+1, time.Duration(retries)*backoff
	}
	s.Ignored("mssql.use.merge.holdlock", "it is for SQL Server")
	s.Ignored("trim.sensitive.log", "statements are never logged")
}

func (c *config) readTables(s *connector.Settings) {
	c.tableFormat = s.String("table.name.format", "${topic}", "The table's name, in which ${topic} stands for the topic. In PostgreSQL and MySQL, dots set off a schema.")
	if c.tableFormat == "" {
		s.Fail("table.name.format", "must not be blank")
	}
	c.normalize = s.Bool("table.name.normalize", false, "Whether all but ASCII letters, digits and _ become _ in a table's name.")
	c.tableOfTopic = map[string]string{}
	for _, entry := range s.List("topics.to.tables.mapping", "", "Entries of the form topic:table, which go before table.name.format.") {
		topic, table, _ := strings.Cut(entry, ":")
		if c.tableOfTopic[strings.TrimSpace(topic)] = strings.TrimSpace(table); table == "" {
			s.Fail("topics.to.tables.mapping", "%.200q is not of the form topic:table", entry)
		}
	}
	c.create = s.Bool("auto.create", false, "Whether a missing table is created.")
	c.evolve = s.Bool("auto.evolve", false, "Whether missing columns are added.")
	s.Ignored("table.types", "any table or view that takes writes will do")
}

func (c *config) readColumns(s *connector.Settings) {
	c.keyMode = s.OneOf("pk.mode", noKey, "Where a row's key comes from.", []string{noKey, kafkaKey, recordKey, recordValue})
	c.keyFields = s.List("pk.fields", "", "The key's fields, by default all. A key that is no struct needs one name, and pk.mode=kafka three or none.")
	if c.keyMode == kafkaKey && len(c.keyFields) == 0 {
		c.keyFields = []string{"__connect_topic", "__connect_partition", "__connect_offset"}
	}
	if c.keyMode == kafkaKey && len(c.keyFields) != 3 {
		s.Fail("pk.fields", "must be blank or name three columns, for the topic, partition and offset, when pk.mode is kafka")
	}
	c.whitelist = s.List("fields.whitelist", "", "The value's fields to write beside the key, by default all.")
	c.useDefaults = s.Bool("replace.null.with.default", true, "Whether a null becomes its schema's default.")
	c.stringColumn = s.String("string.output.value.column.name", "record_value", "The column for a value that is a plain string.", connector.Rare())
	c.timestampFields = s.List("timestamp.fields.list", "", "Fields whose numbers are timestamps in the unit of timestamp.precision.mode.", connector.Rare())
	unit := s.OneOf("timestamp.precision.mode", "microseconds", "The unit of timestamp.fields.list.", []string{"microseconds", "nanoseconds"}, connector.Rare())
	c.timestampDigits = map[string]int{"microseconds": 6, "nanoseconds": 9}[unit]
	s.Ignored("date.timezone", "a date has no time zone")
}

var notPlain = lazy.Regexp(`[^A-Za-z0-9_]`)

func (c *config) tableName(topic string) sqldb.Name {
	name, mapped := c.tableOfTopic[topic]
	if !mapped {
		name = strings.ReplaceAll(c.tableFormat, "${topic}", topic)
		if c.normalize {
			name = notPlain().ReplaceAllString(name, "_")
		}
	}
	return c.endpoint.TableName(name)
}

func (c *config) Check(ctx context.Context) []connector.Problem { return c.endpoint.Try(ctx) }

func (c *config) Open(ctx context.Context, task connector.Task) (connector.Sink, error) {
	s := &sink{config: c, log: task.Log}
	return s, c.endpoint.Classed(s.connect(ctx))
}
