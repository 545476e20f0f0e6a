package dev

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRecordsInTopicsMadeOnDemandSurviveACrash(t *testing.T) {
	const topics = 8
	path := t.TempDir()
	for run := range int64(4) {
		directory, err := OpenDirectory(path, false)
		check(t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		broker, err := directory.StartKafka(listener)
		check(t, err)

		var producers errgroup.Group
		for topic := range topics {
			producers.Go(func() error {
				client, err := kgo.NewClient(kgo.SeedBrokers(listener.Addr().String()), kgo.AllowAutoTopicCreation())
				if err != nil {
					return err
				}
				defer client.Close()
				record, err := client.ProduceSync(t.Context(), &kgo.Record{Topic: strconv.Itoa(topic)}).First()
				if record.Offset != run {
					t.Errorf("run %d wrote to offset %d", run, record.Offset)
				}
				return err
			})
		}
		check(t, producers.Wait())
		if run%2 == 0 { // A copy of the running broker's files is what a kill leaves.
			path = filepath.Join(t.TempDir(), "crashed")
			check(t, os.CopyFS(path, os.DirFS(directory.Path)))
		}
		broker.Close()
		directory.Close()
	}
}
