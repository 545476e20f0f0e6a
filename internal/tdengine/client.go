package tdengine

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/lazy"
)

// Client makes single attempts: the runtime does the retrying. It is safe for
// concurrent use.
type Client struct {
	Connection
	transport *http.Transport
}

// Open returns a client. It sends nothing yet.
func (c Connection) Open(log *slog.Logger) (*Client, error) {
	secure, err := c.ssl.Client()
	if err != nil {
		return nil, err
	}
	log.Info("reaching TDengine through taosAdapter", "url", c.adapter.String())
	const atOnce = 4 // a sink's two writers send two halves each
	return &Client{c, &http.Transport{TLSClientConfig: secure, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: atOnce, DisableCompression: true}}, nil
}

// Close frees the client's connections.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

// WriteLines stores points in line protocol, with timestamps in nanoseconds.
func (c *Client) WriteLines(ctx context.Context, database string, lines []byte) error {
	address := c.adapter.JoinPath("influxdb/v1/write")
	address.RawQuery = url.Values{"db": {Quote(database)}, "precision": {"ns"}}.Encode()
	_, err := c.post(ctx, address, lines, http.StatusNoContent)
	return err
}

// WriteJSON stores one array of OpenTSDB's JSON points.
func (c *Client) WriteJSON(ctx context.Context, database string, array []byte) error {
	_, err := c.post(ctx, c.adapter.JoinPath("opentsdb/v1/put/json", Quote(database)), array, http.StatusNoContent)
	return err
}

// codeInText finds the code of a failed write, which only its message holds.
var codeInText = lazy.Regexp(`\[0x([0-9a-f]{1,8})\] ((?:[^"\\]|\\.)*)`)

func (c *Client) post(ctx context.Context, address *url.URL, body []byte, success int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if len(body) > 64<<10 { // net/http writes a body of known length 32 KiB at a time, but a chunk at once.
		request.ContentLength = -1
	}
	request.SetBasicAuth(c.user, c.password)
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, c.unreachable(err)
	}
	status := response.StatusCode
	if status == success {
		return reply, nil
	}
	if match := codeInText().FindSubmatch(reply); match != nil {
		code, _ := strconv.ParseInt(string(match[1]), 16, 64) // the pattern admits only what parses
		return nil, refuse(Code(code), string(match[2]))
	}
	if refusal := refusalOfSQL(reply); refusal != nil {
		return nil, refusal
	}
	err = fmt.Errorf("%s answered HTTP %d: %.200s", c.adapter.Host, status, reply)
	switch {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return nil, connector.Transient(err)
	case status == http.StatusRequestEntityTooLarge:
		return nil, fmt.Errorf("%w; lower batch.size", err)
	default:
		return nil, fmt.Errorf("%w; check the login, and that this is taosAdapter's address (connection.adapter.url)", err)
	}
}

func (c *Client) unreachable(err error) error {
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("taosAdapter's certificate is not trusted; put its authority in connection.ssl.truststore.location: %w", err)
	}
	return connector.Transient(fmt.Errorf("cannot reach taosAdapter at %s; start it, or give its address in connection.adapter.url: %w", &c.adapter, err))
}

// Precision returns the precision of a database. If there is none of that name,
// the error has [CodeNoDatabase].
func (c *Client) Precision(ctx context.Context, database string) (Precision, error) {
	rows, err := c.Query(ctx, "select `precision` from information_schema.ins_databases where name = '"+database+"'")
	if err != nil {
		return 0, err
	}
	if len(rows.Values) == 0 {
		return 0, refuse(CodeNoDatabase, "the database "+database+" does not exist")
	}
	precision := PrecisionNamed(rows.Values[0][0].Text())
	if precision == 0 { // while it is being created or dropped
		return 0, connector.Transient(fmt.Errorf("the database %s is not ready", database))
	}
	return precision, nil
}
