package jdbc

import "github.com/millrace/millrace/internal/sqldb"

// Appends implements [connector.Appender].
func (c *config) Appends() bool {
	return c.operation == sqldb.Insert && !c.deletes && c.keyMode == noKey
}

// ReplacesByPosition implements [connector.Positional].
func (c *config) ReplacesByPosition(string) bool {
	return c.keyMode == kafkaKey && c.operation != sqldb.Insert
}

// Local implements [connector.Local].
func (c *config) Local() bool { return c.endpoint.Embedded }
