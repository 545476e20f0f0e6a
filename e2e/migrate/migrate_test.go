//go:build e2e

// Package migrate_test moves running connectors between real Kafka Connect and Millrace.
package migrate_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/e2e/stack"
)

var (
	kafka *stack.Kafka
	java  *stack.Worker
)

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		kafka = stack.StartKafka(t, stack.KafkaOptions{})
		// On a busy machine Java's defaults can cut its last commit short, which repeats records.
		java = stack.StartConnect(t, kafka, stack.WorkerOptions{Props: stack.Props{
			"task.shutdown.graceful.timeout.ms": "60000", "offset.flush.timeout.ms": "60000",
		}})
		return m.Run()
	})
}

const text = "org.apache.kafka.connect.storage.StringConverter"

// pipeline copies a growing file of numbers through a topic into another file.
type pipeline struct {
	*testing.T
	source, sink string
	configs      map[string]stack.Props
	input        *os.File
	output       string
	written      int
}

func newPipeline(t *testing.T) *pipeline {
	input, err := os.Create(filepath.Join(t.TempDir(), "in"))
	stack.Check(t, err)
	t.Cleanup(func() { _ = input.Close() })
	p := &pipeline{T: t, source: stack.Unique("source"), sink: stack.Unique("sink"), input: input, output: filepath.Join(t.TempDir(), "out")}
	topic, converters := kafka.NewTopic(t, 1), stack.Props{"key.converter": text, "value.converter": text}
	p.configs = map[string]stack.Props{
		p.source: stack.Merge(converters, stack.Props{"connector.class": "FileStreamSource", "file": input.Name(), "topic": topic}),
		p.sink:   stack.Merge(converters, stack.Props{"connector.class": "FileStreamSink", "file": p.output, "topics": topic}),
	}
	return p
}

// flow keeps lines coming while during runs, adds some more, and then expects
// each of them in the output once and in order.
func (p *pipeline) flow(during func()) {
	p.Helper()
	write := func() {
		if _, err := fmt.Fprintln(p.input, p.written); err != nil {
			p.Error(err)
		}
		p.written++
	}
	done := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(2 * time.Millisecond):
				write()
			}
		}
	})
	func() {
		defer writer.Wait()
		defer close(done)
		during()
	}()
	for range 100 {
		write()
	}
	var lines []string
	stack.Eventually(p, func() error {
		content, _ := os.ReadFile(p.output)
		if lines = strings.Fields(string(content)); !strings.HasSuffix(string(content), fmt.Sprintf("\n%d\n", p.written-1)) {
			return fmt.Errorf("%d of %d lines", len(lines), p.written)
		}
		return nil
	})
	for i, line := range lines {
		if line != strconv.Itoa(i) {
			p.Fatalf("line %d is %s", i, line)
		}
	}
}

func (p *pipeline) start(on *stack.REST) {
	p.flow(func() {
		for name, config := range p.configs {
			on.Put(p, name, config)
		}
	})
}

func (p *pipeline) move(from, to *stack.REST) {
	p.Helper()
	p.flow(func() {
		for name := range p.configs {
			stack.Output(p, exec.Command(stack.Millrace(p), "migrate", "move", name, "--from", from.URL, "--to", to.URL, "--settle", "500ms"))
			if status := from.Do(p, http.MethodGet, "/connectors/"+name, nil).Status; status == http.StatusOK {
				p.Errorf("%s is still at its origin", name)
			}
		}
	})
}

func TestConnectorsMoveThereAndBackMidStream(t *testing.T) {
	t.Parallel()
	for name, props := range map[string]stack.Props{
		"offsets are copied":     nil,
		"Java's topic is shared": {"offset.storage.topic": java.Group + "-offsets"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			millrace, p := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: props}), newPipeline(t)
			p.start(java.REST)
			p.move(java.REST, millrace.REST)
			p.move(millrace.REST, java.REST)
		})
	}
}

func TestAStandaloneWorkersOffsetsFileIsRefusedAndItsConnectorsMove(t *testing.T) {
	t.Parallel()
	javaOffsets, standalone := filepath.Join(t.TempDir(), "connect.offsets"), &stack.REST{URL: "http://" + stack.FreeAddr(t)}
	file := stack.WriteFile(t, "worker.properties", fmt.Sprintf(
		"bootstrap.servers=%s\nlisteners=%s\noffset.storage.file.filename=%s\nkey.converter=%s\nvalue.converter=%[4]s\nplugin.discovery=service_load\n"+
			"task.shutdown.graceful.timeout.ms=60000\noffset.flush.timeout.ms=60000\n",
		kafka.Addr, standalone.URL, javaOffsets, text))
	stack.StartProcess(t, "standalone Kafka Connect",
		stack.Java(t, []string{stack.KafkaJars(t)}, "org.apache.kafka.connect.cli.ConnectStandalone", file), standalone.Healthy)
	p := newPipeline(t)
	p.start(standalone)

	millrace := &stack.REST{URL: "http://" + stack.FreeAddr(t)}
	serve := []string{"serve", file, "--set", "listeners=" + millrace.URL, "--set", "millrace.files.allowed=" + os.TempDir()}
	stack.StartProcess(t, "standalone Millrace",
		exec.Command(stack.Millrace(t), append(serve, "--set", "offset.storage.file.filename="+javaOffsets+".new")...), millrace.Healthy)
	p.move(standalone, millrace)

	if output, err := exec.Command(stack.Millrace(t), append(serve, "--set", "listeners=http://127.0.0.1:0")...).CombinedOutput(); err == nil ||
		!strings.Contains(string(output), "millrace migrate move") {
		t.Errorf("started on Java's offsets file: %v: %s", err, output)
	}
}

func TestCheckJudgesEachConnector(t *testing.T) {
	t.Parallel()
	sink := stack.Props{"connector.class": "FileStreamSink", "topics": "t"}
	verdicts := map[string]stack.Props{
		"runs unchanged":                      sink,
		"runs, with differences":              stack.Merge(sink, stack.Props{"consumer.override.check.crcs": "false"}),
		"runs once the node is set up for it": stack.Merge(sink, stack.Props{"file": filepath.Join(t.TempDir(), "out")}),
		"cannot run":                          stack.Merge(sink, stack.Props{"consumer.override.ssl.engine.factory.class": "java.lang.Object"}),
	}
	var want []string
	for verdict, config := range verdicts {
		name := stack.Unique("checked")
		java.Must(t, http.MethodPost, "/connectors", map[string]any{"name": name, "config": config, "initial_state": "STOPPED"})
		want = append(want, name+": "+verdict+"\n")
	}
	stack.Eventually(t, func() error {
		output, err := exec.Command(stack.Millrace(t), "migrate", "check", java.URL).CombinedOutput()
		for _, line := range want {
			if err == nil || !strings.Contains(string(output), line) {
				return fmt.Errorf("want a failure and %q in:\n%s", line, output)
			}
		}
		return nil
	})
}
