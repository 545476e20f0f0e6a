//go:build e2e

package faults

import (
	"context"
	"os/exec"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/millrace/millrace/e2e/stack"
)

type etcd struct {
	*stack.Process
	addr string
}

func buildEtcd(t stack.T) string {
	path := filepath.Join(t.TempDir(), "etcd")
	stack.Output(t, stack.Tool(t, "go", "build", "-C", stack.Root(t), "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./e2e/etcd"))
	return path
}

func startEtcd(t stack.T) *etcd {
	e := &etcd{addr: stack.FreeAddr(t)}
	clients, peers := "http://"+e.addr, "http://"+stack.FreeAddr(t)
	cmd := exec.Command(etcdBinary, "--data-dir", t.TempDir(), "--log-level", "warn",
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	e.Process = stack.StartProcess(t, "etcd", cmd, func() error {
		return e.call(func(ctx context.Context, client *clientv3.Client) error {
			_, err := client.Get(ctx, "any")
			return err
		})
	})
	return e
}

// call connects afresh, so that no back-off from an earlier outage delays it.
func (e *etcd) call(do func(context.Context, *clientv3.Client) error) error {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{e.addr}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return do(ctx, client)
}

// compact discards all history.
func (e *etcd) compact(t stack.T) {
	stack.Eventually(t, func() error {
		return e.call(func(ctx context.Context, client *clientv3.Client) error {
			put, err := client.Put(ctx, "compacted", "")
			if err == nil {
				_, err = client.Compact(ctx, put.Header.Revision, clientv3.WithCompactPhysical())
			}
			return err
		})
	})
}
