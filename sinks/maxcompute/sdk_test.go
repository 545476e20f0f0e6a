package maxcompute_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aliyun/aliyun-odps-go-sdk/odps"
	"github.com/aliyun/aliyun-odps-go-sdk/odps/account"
	"github.com/aliyun/aliyun-odps-go-sdk/odps/data"
	"github.com/aliyun/aliyun-odps-go-sdk/odps/tunnel"

	"github.com/millrace/millrace/sinks/maxcompute/maxcomputetest"
)

func sdk(config map[string]string) *tunnel.Tunnel {
	return tunnel.NewTunnel(odps.NewOdps(account.NewAliyunAccount(config["access_id"], config["access_key"]), config["endpoint"]))
}

// requests returns what a client sends to a new fake, as far as the service reads it.
func requests(t *testing.T, client func(rig)) []string {
	r := newRig(t, "s string, i bigint, b boolean, f float, d double, n decimal(5,2), day date, dt datetime, ts timestamp, none string", "pt")
	var (
		mu   sync.Mutex
		seen []string
	)
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		line := fmt.Sprintf("%s %s %x", request.Method, request.URL, body)
		for _, name := range []string{"Content-Type", "X-Odps-Tunnel-Version", "Odps-Tunnel-Date-Transform", "Odps-Tunnel-Slot-Num", "Odps-Tunnel-Routed-Server"} {
			line += " " + request.Header.Get(name)
		}
		mu.Lock()
		seen = append(seen, line)
		mu.Unlock()
		next.ServeHTTP(w, request)
	})
	client(r)
	mu.Lock()
	defer mu.Unlock()
	return seen
}

func TestRequestsAreThoseOfTheSDK(t *testing.T) {
	const line = `é,-5,true,1.5,-2.25,3.1,2026-01-31,2026-01-31 10:00:00,2026-01-31 10:00:00.000000007,\N`
	at := time.Date(2026, 1, 31, 10, 0, 0, 0, time.UTC)
	row := data.Record{
		data.String("é"), data.BigInt(-5), data.Bool(true), data.Float(1.5), data.Double(-2.25), data.NewDecimal(5, 2, "3.10"),
		data.Date(at), data.DateTime(at), data.Timestamp(at.Add(7)), nil,
	}
	options := []tunnel.Option{tunnel.SessionCfg.WithPartitionKey("pt=a b"), tunnel.SessionCfg.WithCreatePartition()}

	theirs := requests(t, func(r rig) {
		upload, err := sdk(r.Config("t")).CreateUploadSession(maxcomputetest.Project, "t", append(options, tunnel.SessionCfg.Overwrite())...)
		check(t, err)
		writer, err := upload.OpenRecordWriter(0)
		check(t, err)
		check(t, writer.Write(row))
		check(t, writer.Write(row))
		check(t, writer.Close())
		check(t, upload.Commit([]int{0}))

		stream, err := sdk(r.Config("t")).CreateStreamUploadSession(maxcomputetest.Project, "t", options...)
		check(t, err)
		pack := stream.OpenRecordPackWriter()
		check(t, pack.Append(row))
		_, _, _, err = pack.Flush()
		check(t, err)
	})
	ours := requests(t, func(r rig) {
		config := r.config("format=CSV mode=VALUE time_zone=UTC millrace.overwrite=true")
		config["millrace.partition"] = "pt='a b'"
		sink := open(t, config).(flusher)
		check(t, sink.Prepare(t.Context()))
		r.write(sink, line, line)
		check(t, sink.Commit(t.Context()))

		config["millrace.overwrite"], config["use_streaming"] = "false", "true"
		r.write(open(t, config), line)
	})
	if !slices.Equal(ours, theirs) {
		t.Errorf("we send\n%s\nand the SDK sends\n%s", strings.Join(ours, "\n"), strings.Join(theirs, "\n"))
	}
}

// checkService replaces the rows of a table (s string, n bigint), and reads them
// back with the SDK.
func checkService(t *testing.T, config map[string]string) {
	config["format"], config["mode"], config["millrace.partition"], config["millrace.overwrite"] = "CSV", "VALUE", "", "true"
	expect := func(want ...string) {
		t.Helper()
		download, err := sdk(config).CreateDownloadSession(config["project"], config["table"])
		check(t, err)
		var got []string
		if download.RecordCount() > 0 {
			reader, err := download.OpenRecordReader(0, download.RecordCount(), nil)
			check(t, err)
			defer reader.Close()
			for range download.RecordCount() {
				row, err := reader.Read()
				check(t, err)
				got = append(got, fmt.Sprint(row[0], ",", row[1]))
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("the table holds %q, want %q", got, want)
		}
	}
	stage := func(rows ...string) flusher {
		sink := open(t, config).(flusher)
		check(t, sink.Prepare(t.Context()))
		check(t, sink.Write(t.Context(), batch(rows...)))
		return sink
	}
	first := rand.Text() + ",1"
	check(t, stage(first).Commit(t.Context()))
	expect(first)
	pending := stage("a,2", "b,-3")
	expect(first)
	check(t, pending.Commit(t.Context()))
	expect("a,2", "b,-3")
	check(t, stage().Commit(t.Context()))
	expect()

	config["millrace.overwrite"], config["use_streaming"] = "false", "true"
	check(t, open(t, config).Write(t.Context(), batch("c,4")))
	expect("c,4")
}

func TestTheSDKReadsBackWhatWasWritten(t *testing.T) {
	checkService(t, newRig(t, "s string, n bigint").Config("t"))
}
