// Package griddb is a database/sql driver for GridDB's native SQL protocol. It registers nothing:
// pass the result of [NewConnector] to sql.OpenDB.
//
// GridDB's SQL has no transactions, and a statement that fails may have done part of its work.
// So the driver never lets database/sql repeat a statement by itself.
package griddb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// nodeWait is how long one node may take over a login before the next is tried.
const nodeWait = 20 * time.Second

// Connector opens connections to one database.
type Connector struct {
	config *config
	// lastGood spares each connection the wait for an announcement.
	lastGood atomic.Pointer[string]
}

// NewConnector checks a jdbc:gs: URL, and connects to nothing yet. The properties are further
// parameters of the URL, such as user and password.
func NewConnector(url string, properties map[string]string) (*Connector, error) {
	config, err := parseURL(url, properties)
	if err != nil {
		return nil, err
	}
	return &Connector{config: config}, nil
}

// Connect logs in at the node that last worked, or else at any node of the cluster.
func (c *Connector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.loginTimeout)
	defer cancel()
	if node := c.lastGood.Load(); node != nil {
		if conn, err := c.connectTo(ctx, *node); err == nil {
			return conn, nil
		}
		c.lastGood.CompareAndSwap(node, nil)
	}
	nodes, err := c.config.discover(ctx)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, i := range rand.Perm(len(nodes)) {
		conn, err := c.connectTo(ctx, nodes[i])
		if err == nil {
			return conn, nil
		}
		err = fmt.Errorf("GridDB at %s: %w", nodes[i], err)
		if Code(err) == CodeLoginRefused {
			return nil, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (c *Connector) connectTo(ctx context.Context, node string) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, nodeWait)
	defer cancel()
	s, err := openSession(ctx, node, c.config)
	if err != nil {
		return nil, err
	}
	c.lastGood.Store(&node)
	return &conn{session: s}, nil
}

// Driver implements [driver.Connector].
func (c *Connector) Driver() driver.Driver { return c }

// Open implements [driver.Driver].
func (*Connector) Open(url string) (driver.Conn, error) {
	c, err := NewConnector(url, nil)
	if err != nil {
		return nil, err
	}
	return c.Connect(context.Background())
}
