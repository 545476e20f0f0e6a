package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/api"
	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/internal/access"
	"github.com/millrace/millrace/internal/control"
	"github.com/millrace/millrace/internal/runner"
)

// run serves until ctx ends and the node's tasks are handed over. It calls
// started, with the API's URL, once the connector files are applied.
func (n *node) run(ctx context.Context, started func(url string)) error {
	server, err := api.Listen(n.api, n.levels.Logger("api"))
	if err != nil {
		return err
	}
	defer server.Close()
	stores, err := n.openStores(ctx)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer stores.close()

	tasks := runner.New(runner.Config{
		Builder: n.builder, Clients: n.Clients, Offsets: stores.offsets,
		Group: n.Group, FlushInterval: n.FlushInterval, StopTimeout: n.StopTimeout, Log: n.levels.Logger("connector"),
	})
	defer tasks.Close()
	paceCollector(ctx, tasks.Connectors)
	address := server.URLs()[0]
	member := cluster.New(cluster.Config{
		Store: stores.state, Runner: tasks, Worker: n.workerID(address),
		Version: n.build.version, StopTimeout: n.StopTimeout, Logger: n.levels.Logger("cluster"),
	})
	service := control.New(control.Config{
		Node: member, Builder: n.builder, Clients: n.Clients, Runner: tasks,
		Version: n.build.version, Commit: n.build.commit, KafkaClusterID: stores.kafkaClusterID,
		TopicTracking: n.TopicTracking, TopicTrackingReset: n.TopicTrackingReset,
		Levels: n.levels, Log: n.levels.Logger("control"),
	})

	// The API answers until the handover is done, so that probes can follow it.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(serving, service) })
	group.Go(func() error {
		defer stopServing()
		return member.Run(running)
	})
	group.Go(func() error {
		if err := n.applyConnectors(running, service); err != nil {
			return unlessStopped(running, connectorFileError{err})
		}
		n.log.Info("started", "url", address, "group", n.Group, "version", n.build.version)
		started(address)
		return nil
	})
	return group.Wait()
}

// unlessStopped drops the error of a step that a shutdown cut short.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (n *node) applyConnectors(ctx context.Context, service *control.Service) error {
	ctx = access.With(ctx, access.Unlimited("node"))
	for _, c := range n.connectors {
		_, err := service.Create(ctx, c)
		if errors.Is(err, control.ErrConflict) {
			_, _, err = service.Put(ctx, c.Name, c.Config)
		}
		if err != nil {
			return fmt.Errorf("connector %s: %w", c.Name, err)
		}
	}
	return nil
}

// workerID returns the host:port by which statuses name this node.
func (n *node) workerID(listener string) string {
	address, err := url.Parse(listener)
	if err != nil {
		return listener
	}
	host, port := address.Hostname(), address.Port()
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	if n.AdvertisedPort != 0 {
		port = strconv.Itoa(n.AdvertisedPort)
	}
	return net.JoinHostPort(cmp.Or(n.AdvertisedHost, host, "localhost"), port)
}
