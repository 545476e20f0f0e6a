package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/zone"
)

const urlKey = "connection.url"

// Endpoint is a database and the settings for reaching it.
type Endpoint struct {
	*Dialect
	// Address is the URL after jdbc:SCHEME: and before its parameters.
	Address        string
	User, Password string
	// Zone is that of timestamps which the database keeps without one.
	Zone *time.Location
	// Reading says that the endpoint is a source's.
	Reading bool

	settings      *connector.Settings
	files         connector.Files
	parameters    map[string]parameter // by name in lower case, until a dialect takes them
	quoted        bool
	nullZeroDates bool
	tlsCure       string // blank unless servers are verified because the URL states no mode
	connector     func() (driver.Connector, error)
}

// ReadEndpoint declares the keys that the sink and the source share.
func ReadEndpoint(s *connector.Settings, reading bool) *Endpoint {
	s = s.Group("Database")
	e := &Endpoint{Reading: reading, settings: s, files: s.Files(), parameters: map[string]parameter{}}
	address := s.String(urlKey, "", "The database's jdbc: URL. Any other key connection.X is taken as its parameter X.", connector.Required())
	e.User = s.String("connection.user", "", "The user to log in as.")
	e.Password = s.Secret("connection.password", "The user's password.")
	e.Zone = connector.Parse(s, "db.timezone", "UTC", "The time zone of timestamps that the database keeps without one.", parseZone)
	e.quoted = s.OneOf("quote.sql.identifiers", "always", "With never, PostgreSQL's names are put in lower case. Names are always quoted.",
		[]string{"always", "never"}, connector.Rare()) == "always"
	e.quoted = s.Bool("sql.quote.identifiers", true, "Aiven's form of quote.sql.identifiers.", connector.Rare()) && e.quoted
	s.Ignored("connection.attempts", "a connection is tried for as long as the outage lasts")
	s.Ignored("connection.backoff.ms", "errors.retry.delay.max.ms bounds the wait between attempts")
	s.Ignored("dialect.name", "the URL decides the dialect")
	s.Ignored("date.calendar.system", "the calendar is Gregorian, before 1582 too")
	s.Unsupported("jdbc.credentials.provider.class", "io.confluent.connect.jdbc.util.DefaultJdbcCredentialsProvider",
		"it names a Java class; give connection.password through a config provider")
	for name, value := range s.Within("connection.").Rest() {
		if !slices.Contains([]string{"url", "user", "password", "attempts", "backoff.ms"}, name) {
			e.parameters[strings.ToLower(name)] = parameter{name, strings.TrimSpace(value), "connection." + name}
		}
	}
	if address != "" {
		if err := e.locate(address); err != nil {
			s.Fail(urlKey, "%v", err)
		}
	}
	return e
}

// parseZone refuses the node's own zone, which has no name that a database knows.
func parseZone(name string) (*time.Location, error) {
	if name == "Local" {
		return nil, errors.New("name the zone, as in UTC, Asia/Shanghai or GMT+08:00")
	}
	return zone.Parse(name)
}

// StoredName returns the name under which the database keeps a table or column.
func (e *Endpoint) StoredName(name string) string {
	if e.Stored == nil {
		return name
	}
	return e.Stored(name, e.quoted)
}

// TableName reads a table's name, which may have a schema and a catalog.
func (e *Endpoint) TableName(full string) Name {
	parts := []string{"", "", full}
	if e.Schemas {
		parts = append(parts[:2], strings.SplitN(full, ".", 3)...)
	}
	parts = parts[len(parts)-3:]
	return Name{e.StoredName(parts[0]), e.StoredName(parts[1]), e.StoredName(parts[2])}
}

// Try logs in and runs checks, for a [connector.Checker].
func (e *Endpoint) Try(ctx context.Context, checks ...func(context.Context, *Session) error) []connector.Problem {
	if e.Embedded {
		return nil
	}
	session, err := e.Connect(ctx)
	if err != nil {
		return []connector.Problem{{Key: urlKey, Message: err.Error()}}
	}
	defer session.Close()
	for _, check := range checks {
		if err := check(ctx, session); err != nil {
			return []connector.Problem{{Key: urlKey, Message: err.Error()}}
		}
	}
	return nil
}
