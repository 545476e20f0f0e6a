//go:build e2e

// Package griddb_test runs GridDB's Kafka tutorial through Millrace and real Kafka. GridDB itself is a
// fake unless the environment names a real one: see docs/griddb.md.
package griddb_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/griddb/griddbtest"
)

const tutorialURL = "jdbc:gs://239.0.0.1:41999/defaultCluster/public"

func TestTutorialTurnsNewTopicsIntoTables(t *testing.T) {
	url := griddbtest.URL(t)
	db, kafka := griddbtest.Open(t, url), stack.StartKafka(t, stack.KafkaOptions{})
	examples, dir, listener := filepath.Join(stack.Root(t), "examples", "griddb"), t.TempDir(), "http://"+stack.FreeAddr(t)
	config := stack.Example(t, "griddb/connect-jdbc.properties")
	if !strings.Contains(config, tutorialURL) {
		t.Fatal("the example has lost the tutorial's URL")
	}
	stack.Check(t, os.WriteFile(filepath.Join(dir, "connect-jdbc.properties"), []byte(strings.Replace(config, tutorialURL, url, 1)), 0o600))

	cmd := exec.Command(stack.Millrace(t), "serve", "--set", "bootstrap.servers="+kafka.Addr, "--set", "listeners="+listener,
		filepath.Join(examples, "connect-standalone.properties"), "connect-jdbc.properties")
	cmd.Dir = dir
	api := stack.REST{URL: listener}
	stack.StartProcess(t, "Millrace", cmd, api.Healthy)
	api.WaitTasks(t, "griddb-sink", 1, "RUNNING")

	want := map[string]string{
		"D001": "[[2012-07-18 12:54:45 D001 Porch GardenDoor OPEN Contact] [2012-07-18 13:01:19 D001 Porch GardenDoor CLOSE Contact]]",
		"M004": "[[2012-07-18 12:54:47 M004 Hall Stairs ON Motion] [2012-07-18 23:59:59 M004 Hall Stairs OFF Motion]]",
		"T201": "[[2012-07-18 12:55:02 T201 Attic RoofTemp 31.5 Temperature] [2012-07-19 00:10:00 T201 Attic RoofTemp 19 Temperature]]",
	}
	for sensor := range want {
		topic := "csh101_" + sensor
		_, err := db.Exec("DROP TABLE IF EXISTS " + topic)
		stack.Check(t, err)
		records := stack.Output(t, exec.Command("awk", "-v", "sensor="+sensor,
			"-f", filepath.Join(examples, "records.awk"), filepath.Join(examples, "readings.tsv")))
		kafka.CreateTopic(t, topic, 1, nil)
		kafka.ProduceValues(t, topic, strings.Split(strings.TrimSpace(records), "\n")...)
	}
	stack.Eventually(t, func() error {
		committed, err := kafka.Committed(t.Context(), "connect-griddb-sink")
		if err == nil && committed < 2*len(want) {
			err = fmt.Errorf("%d records are committed", committed)
		}
		return err
	})
	for sensor, want := range want {
		rows := griddbtest.Rows(t, db, "SELECT * FROM csh101_"+sensor+" ORDER BY datetime")
		for _, row := range rows {
			row[0] = row[0].(time.Time).Format(time.DateTime + ".999")
		}
		if got := fmt.Sprint(rows); got != want {
			t.Errorf("the table of %s holds\n%s, want\n%s", sensor, got, want)
		}
	}
}
