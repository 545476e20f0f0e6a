package stack_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/millrace/millrace/e2e/stack"
)

func TestProxyHoldsBytesWhileCutAndDropsThemOnReset(t *testing.T) {
	listener, err := net.Listen("tcp", stack.FreeAddr(t))
	stack.Check(t, err)
	defer listener.Close()
	proxy := stack.StartProxy(t, listener.Addr().String())
	client, err := net.Dial("tcp", proxy.Addr)
	stack.Check(t, err)
	defer client.Close()
	server, err := listener.Accept()
	stack.Check(t, err)
	defer server.Close()
	sendDuringCut := func() {
		proxy.Cut()
		_, err := client.Write([]byte{1})
		stack.Check(t, err)
	}
	receive := func(wait time.Duration, want error) {
		t.Helper()
		stack.Check(t, server.SetReadDeadline(time.Now().Add(wait)))
		if _, err := server.Read(make([]byte, 1)); !errors.Is(err, want) {
			t.Fatalf("read returned %v, want %v", err, want)
		}
	}

	sendDuringCut()
	receive(50*time.Millisecond, os.ErrDeadlineExceeded)
	proxy.Heal()
	receive(stack.Patience, nil)

	sendDuringCut()
	proxy.Reset()
	proxy.Heal()
	receive(stack.Patience, io.EOF)
}
