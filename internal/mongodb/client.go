package mongodb

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/auth"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/description"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/mnet"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/session" //nolint:staticcheck // An operation needs a clock, and go.mod pins the driver.
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/xoptions"
)

// Client is a connection pool for one task.
//
// The driver's RunCommand copies a command into two new buffers, which for a sink
// is half of all that it allocates. So [Client.Run] uses the layer beneath, whose
// API may change with any release of the driver. Only this file knows of it.
type Client struct {
	*mongo.Client
	// WriteConcern is what the connection string asks for, or zero for the
	// server's default. [Client.Run] does not add it to a command.
	WriteConcern Value

	blank driver.Operation // what all commands share
}

// newClient builds the pool itself, as the driver does not give out one that it has made.
func newClient(settings *options.ClientOptions, concern Value) (_ *Client, err error) {
	blank := driver.Operation{Clock: new(session.ClusterClock), Timeout: settings.Timeout} //nolint:staticcheck // As at the import.
	if login := settings.Auth; login != nil {
		if blank.Authenticator, err = auth.CreateAuthenticator(login.AuthMechanism, topology.ConvertCreds(login), settings.HTTPClient); err != nil {
			return nil, err
		}
	}
	if api := settings.ServerAPIOptions; api != nil {
		blank.ServerAPI = topology.ConvertToDriverAPIOptions(api)
	}
	config, err := topology.NewAuthenticatorConfig(blank.Authenticator,
		topology.WithAuthConfigClock(blank.Clock), topology.WithAuthConfigClientOptions(settings))
	if err != nil {
		return nil, err
	}
	if blank.Deployment, err = topology.New(config); err != nil {
		return nil, err
	}
	if err := xoptions.SetInternalClientOptions(settings, "deployment", blank.Deployment); err != nil {
		return nil, err
	}
	if len(settings.Compressors) == 0 {
		blank.Deployment = uncompressed{blank.Deployment}
	}
	client, err := mongo.Connect(settings)
	return &Client{client, concern, blank}, err
}

// uncompressed hides the connections' compressor, which copies each message even if it has nothing to do.
type uncompressed struct{ driver.Deployment }

func (u uncompressed) SelectServer(ctx context.Context, selector description.ServerSelector) (driver.Server, error) {
	server, err := u.Deployment.SelectServer(ctx, selector)
	if selected, ok := server.(*topology.SelectedServer); ok && err == nil {
		return uncompressedServer{selected}, nil
	}
	return server, err
}

// uncompressedServer embeds the concrete type to keep its ProcessError, through which the driver learns of a failover.
type uncompressedServer struct{ *topology.SelectedServer }

var _ driver.ErrorProcessor = uncompressedServer{}

func (s uncompressedServer) Connection(ctx context.Context) (*mnet.Connection, error) {
	connection, err := s.SelectedServer.Connection(ctx)
	if err == nil {
		connection.Compressor = nil
	}
	return connection, err
}

// Run sends a command to the primary, once and in no session, and returns the reply.
// appendFields writes the command's members straight into the message. It is not called
// if there is no connection, and again if the server wants a new login first. The
// server's errors have the types of package mongo.
func (c *Client) Run(ctx context.Context, database string, appendFields func([]byte) []byte) (reply Value, err error) {
	op := c.blank
	op.Database = database
	op.CommandFn = func(dst []byte, _ description.SelectedServer) ([]byte, error) {
		return appendFields(dst), nil
	}
	op.ProcessResponseFn = func(_ context.Context, response bsoncore.Document, _ driver.ResponseInfo) error {
		reply = Embed(response)
		return nil
	}
	err = op.Execute(ctx)
	if failures, ok := errors.AsType[driver.WriteCommandError](err); ok {
		return reply, writeException(failures)
	}
	if failure, ok := errors.AsType[driver.Error](err); ok && failure.Code != 0 {
		return reply, mongo.CommandError{Code: failure.Code, Name: failure.Name, Message: failure.Message, Labels: failure.Labels}
	}
	return reply, err
}

func writeException(failures driver.WriteCommandError) mongo.WriteException {
	exception := mongo.WriteException{Labels: failures.Labels}
	if e := failures.WriteConcernError; e != nil {
		exception.WriteConcernError = &mongo.WriteConcernError{Code: int(e.Code), Name: e.Name, Message: e.Message, Details: bson.Raw(e.Details)}
	}
	for _, e := range failures.WriteErrors {
		exception.WriteErrors = append(exception.WriteErrors,
			mongo.WriteError{Index: int(e.Index), Code: int(e.Code), Message: e.Message, Details: bson.Raw(e.Details)})
	}
	return exception
}

// Close ends the client's connections.
func (c *Client) Close() error {
	const timeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return c.Disconnect(ctx)
}
