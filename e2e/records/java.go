package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/e2e/stack"
)

// driver is a running Driver.java.
type driver struct {
	jobs    *json.Encoder
	replies *json.Decoder
}

func startDriver(t stack.T, jvmFlags ...string) *driver {
	jars := []string{stack.KafkaJars(t) + "/*", stack.Maven(t, "io.debezium:debezium-core:3.3.1.Final") + "/*"}
	cmd := stack.Tool(t, "java", append(jvmFlags, "-Duser.timezone=UTC", "-Duser.language=en", "-Duser.country=US", "-Dlog4j2.level=OFF",
		"-cp", strings.Join(jars, string(os.PathListSeparator)), filepath.Join(stack.Root(t), "e2e", "records", "Driver.java"))...)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	stack.Check(t, err)
	out, err := cmd.StdoutPipe()
	stack.Check(t, err)
	stack.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = in.Close() // The driver ends with its input.
		_ = cmd.Wait()
	})
	return &driver{json.NewEncoder(in), json.NewDecoder(out)}
}

func (d *driver) run(t stack.T, j job) reply {
	var r reply
	stack.Check(t, d.jobs.Encode(j))
	stack.Check(t, d.replies.Decode(&r))
	return r
}
