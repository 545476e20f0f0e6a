package mongodb

import (
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/millrace/millrace/connector"
)

const (
	uriKey = "connection.uri"

	// selectionTimeout is how soon an outage shows in a task's health. The
	// driver's own 30 seconds suit callers that do not retry.
	selectionTimeout = 10 * time.Second
)

// Connection is the settings that say how to reach a deployment.
type Connection struct {
	address
	api             *options.ServerAPIOptions
	trust, identity store
}

// ReadConnection declares and reads the keys that the sink and source share.
func ReadConnection(s *connector.Settings, defaultURI string) Connection {
	s = s.Group("Connection")
	c := Connection{address: connector.Parse(s, uriKey, defaultURI, "The connection string, with any login, write concern and read preference.",
		parseAddress, connector.As(connector.TypePassword))}
	if c.namedFiles {
		s.Warn(uriKey, "names certificate files, which are ignored as they are in Java; use connection.ssl.truststore and connection.ssl.keystore")
	}
	confineOIDC(s, c.oidcEnvironment)
	c.trust = readStore(s, "connection.ssl.truststore", "the authorities that the server's certificate is checked against")
	c.identity = readStore(s, "connection.ssl.keystore", "the client's certificate and key")
	if (c.trust.isSet() || c.identity.isSet()) && !c.encrypted {
		s.Warn(uriKey, "does not ask for TLS, so the key stores are not used; add tls=true")
	}
	version := s.OneOf("server.api.version", "", "The Stable API version to ask for.", []string{"1"}, connector.Rare())
	strict := s.Bool("server.api.strict", false, "Have the server refuse what is outside that version.", connector.Rare())
	deprecation := s.Bool("server.api.deprecation.errors", false, "Have the server refuse what that version deprecates.", connector.Rare())
	if version != "" {
		c.api = options.ServerAPI(options.ServerAPIVersion1).SetStrict(strict).SetDeprecationErrors(deprecation)
	}
	const noJava = "a Java class cannot run here; choose an authMechanism in connection.uri"
	s.Unsupported("mongo.custom.auth.mechanism.enable", "false", noJava)
	s.Ignored("mongo.custom.auth.mechanism.providerClass", noJava)
	s.Ignored("provider", "it only labels the Java driver")
	return c
}

// Servers returns the scheme and hosts as they stand in a source's partition:
// sorted, and without the login.
func (c Connection) Servers() string { return c.servers }

// Connect returns a client, which dials when it is first used.
func (c Connection) Connect() (*Client, error) {
	settings := options.Client().SetAppName("millrace").SetServerSelectionTimeout(selectionTimeout).ApplyURI(c.uri)
	if err := settings.Validate(); err != nil { // all but the DNS look-up was checked before
		return nil, connector.Transient(fmt.Errorf("%s: %w", uriKey, err))
	}
	settings.ServerAPIOptions = c.api
	if err := c.secure(settings.TLSConfig); err != nil {
		return nil, err
	}
	concern, err := c.writeConcern(settings.WriteConcern)
	if err != nil {
		return nil, err
	}
	return newClient(settings, concern)
}

// writeConcern returns the zero Value if the connection string asks for none.
func (c Connection) writeConcern(asked *writeconcern.WriteConcern) (Value, error) {
	var concern bson.D
	if asked != nil && asked.W != nil {
		concern = append(concern, bson.E{Key: "w", Value: asked.W})
	}
	if asked != nil && asked.Journal != nil {
		concern = append(concern, bson.E{Key: "j", Value: *asked.Journal})
	}
	if c.wTimeout > 0 {
		concern = append(concern, bson.E{Key: "wtimeout", Value: c.wTimeout})
	}
	if concern == nil {
		return Value{}, nil
	}
	document, err := bson.Marshal(concern)
	return Embed(document), err
}
