package griddb_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/griddb"
	"github.com/millrace/millrace/internal/griddb/griddbtest"
)

// listen returns the address of a server that hands each connection to serve, and then closes it.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			serve(socket)
			_ = socket.Close()
		}
	}()
	return listener.Addr().String()
}

func TestGreetingIsTheCapturedOne(t *testing.T) {
	const request = "7824e003" + "00000000" + "00000000" + "ffffffff" + "16000000" + "640000000000000001000000f7ffffff020000000100"
	received := make(chan string, 1)
	addr := listen(t, func(socket net.Conn) {
		got := make([]byte, len(request)/2)
		_, _ = io.ReadFull(socket, got)
		received <- hex.EncodeToString(got)
		_, _ = io.WriteString(socket, "HTTP/1.1 400 Bad Request\r\n\r\n")
	})
	if err := griddbtest.Open(t, "jdbc:gs://"+addr+"/c").Ping(); err == nil || !strings.Contains(err.Error(), "not GridDB's SQL protocol") {
		t.Errorf("got %v", err)
	}
	if got := <-received; got != request {
		t.Errorf("sent %s", got)
	}
}

func TestListsOfNodesSkipTheDeadOnes(t *testing.T) {
	alive, dead := griddbtest.Start(t).Addr, listen(t, func(net.Conn) {})
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		node := func(addr string) string { return `{"address":"` + strings.Replace(addr, ":", `","port":`, 1) + "}" }
		if r.URL.Path == "/nodes" {
			fmt.Fprintf(w, `[{"sql":%s},{"sql":%s}]`, node(dead), node(alive))
		} else {
			fmt.Fprintf(w, `[{"sql":%s,"sqlPublic":%s}]`, node(dead), node(alive))
		}
	}))
	defer provider.Close()
	for _, parameters := range []string{
		"notificationMember=" + strings.Repeat(dead+",", 9) + alive,
		"notificationProvider=" + provider.URL + "/nodes",
		"notificationProvider=" + provider.URL + "/routes&connectionRoute=PUBLIC",
	} {
		if err := griddbtest.Open(t, "jdbc:gs:///defaultCluster?"+parameters).Ping(); err != nil {
			t.Errorf("%s: %v", parameters, err)
		}
	}
}

func TestBadURLsAreExplainedAndNotQuoted(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:gs://u:secret@h:port/c":                  "has the form",
		"jdbc:gs:secret":                               "has the form",
		"jdbc:gs://h/c?password=secret":                "host:port",
		"jdbc:gs:///c":                                 "exactly one",
		"jdbc:gs://h:1/c?notificationMember=h:2":       "exactly one",
		"jdbc:gs:///c?notificationProvider=file:///x":  "http or https",
		"jdbc:gs://h:1/c?password=secret%":             "percent-encoded",
		"jdbc:gs://h:1/c?sslMode=VERIFY":               "TLS",
		"jdbc:gs://h:1/c?authentication=LDAP":          "INTERNAL",
		"jdbc:gs://h:1/c?loginTimeout=-1":              "seconds",
		"jdbc:gs://h:1/c?timeZone=Tokyo":               "+09:00",
		"jdbc:gs://h:1?notificationInterfaceAddress=x": "IP address",
	} {
		_, err := griddb.NewConnector(url, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestASilentNodeEndsAtTheLoginTimeout(t *testing.T) {
	addr := listen(t, func(socket net.Conn) { _, _ = io.Copy(io.Discard, socket) })
	if err := griddbtest.Open(t, "jdbc:gs://"+addr+"/c?loginTimeout=1").Ping(); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestADeadlineCancelsTheQueryOnTheServer(t *testing.T) {
	server := griddbtest.Start(t)
	tb := newTable(t, server.URL, "n LONG")
	server.FailOnce("SELECT", griddbtest.Stall)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := tb.db.ExecContext(ctx, tb.text("SELECT * FROM $T")); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	for deadline := time.Now().Add(time.Minute); server.Cancelled.Load() == 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server was not told")
		}
	}
	tb.must("INSERT INTO $T VALUES (1)")
}

func TestAStatementWhoseReplyIsLostDoesNotRunAgain(t *testing.T) {
	server := griddbtest.Start(t)
	tb := newTable(t, server.URL, "n LONG")
	server.FailOnce("INSERT", griddbtest.LoseReply)
	if err := tb.exec("INSERT INTO $T VALUES (?)", 1); err == nil {
		t.Error("no error")
	}
	tb.expect("SELECT * FROM $T", []any{int64(1)})
}

func TestQueriesDoNotPileUpOnTheServer(t *testing.T) {
	server := griddbtest.Start(t)
	tb := newTable(t, server.URL, "n LONG")
	for n := range 100 {
		tb.must(fmt.Sprintf("DELETE FROM $T WHERE n = ? + %d", n), 1)
		tb.must("SELECT * FROM $T")
		if tb.exec("SELECT * FROM missing WHERE n = ?", 1) == nil {
			t.Fatal("no error")
		}
	}
	if open := server.OpenQueries.Load(); open > 40 {
		t.Errorf("%d queries are open", open)
	}
}
