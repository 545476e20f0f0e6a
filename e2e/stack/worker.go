package stack

import (
	"archive/zip"
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// MongoConnectorVersion is the release of MongoDB's Java connector.
const MongoConnectorVersion = "2.0.1"

// WorkerOptions describe a node of Millrace or of Kafka Connect.
type WorkerOptions struct {
	// Group is the cluster to join. The default is a new one.
	Group string
	// Props are added to the worker's settings, and may replace bootstrap.servers.
	Props Props
	// Env is added to the environment, as KEY=value.
	Env []string
	// Args are added to the command line of Millrace.
	Args []string
	// NoWait returns before the worker is ready; see [Process.WaitReady].
	NoWait bool
	// PluginPath is added to Kafka Connect's plugin.path: directories that hold one folder for each plugin.
	PluginPath []string
	// Benchmark runs Kafka Connect's JVM as it ships, in place of one that starts cheaply.
	Benchmark bool
}

// Worker is a running node and a client of its REST API.
type Worker struct {
	*Process
	*REST
	Group string
}

// StartMillrace runs "millrace serve", built from this checkout. Connectors may use files under [os.TempDir].
func StartMillrace(t T, kafka *Kafka, opts WorkerOptions) *Worker {
	t.Helper()
	w, props := newWorker(t, kafka, opts)
	props = Merge(props, Props{"millrace.files.allowed": os.TempDir()}, opts.Props)
	args := append([]string{"serve"}, opts.Args...)
	for _, key := range slices.Sorted(maps.Keys(props)) {
		args = append(args, "--set", key+"="+props[key])
	}
	return w.start(t, "Millrace", exec.Command(Millrace(t), args...), opts)
}

// StartConnect runs Apache Kafka Connect in distributed mode, with JsonConverter as its default, the file
// and MongoDB connectors, and Debezium's transforms. Its source offsets are in the topic GROUP-offsets.
func StartConnect(t T, kafka *Kafka, opts WorkerOptions) *Worker {
	t.Helper()
	w, props := newWorker(t, kafka, opts)
	for _, store := range []string{"config", "offset", "status"} {
		props[store+".storage.topic"] = w.Group + "-" + store + "s"
		props[store+".storage.replication.factor"] = "-1"
	}
	if len(opts.PluginPath) == 0 { // Scanning is slow, and only plugins from elsewhere may need it.
		props["plugin.discovery"] = "service_load"
	}
	file := writeProperties(t, Merge(props, Props{
		"key.converter":             "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":           "org.apache.kafka.connect.json.JsonConverter",
		"status.storage.topic":      w.Group + "-status",
		"offset.storage.partitions": "1",
		"status.storage.partitions": "1",
		"plugin.path":               strings.Join(append([]string{peerPlugins(t)}, opts.PluginPath...), ","),
	}, opts.Props))
	heap := []string{"-Xms256m", "-Xmx2g"}
	cmd := kafkaServer(t, opts.Benchmark, heap, "org.apache.kafka.connect.cli.ConnectDistributed", file)
	return w.start(t, "Kafka Connect", cmd, opts)
}

func newWorker(t T, kafka *Kafka, opts WorkerOptions) (*Worker, Props) {
	t.Helper()
	w := &Worker{REST: &REST{URL: "http://" + FreeAddr(t)}, Group: cmp.Or(opts.Group, Unique("group"))}
	return w, Props{"bootstrap.servers": kafka.Addr, "group.id": w.Group, "listeners": w.URL}
}

func (w *Worker) start(t T, name string, cmd *exec.Cmd, opts WorkerOptions) *Worker {
	t.Helper()
	cmd.Dir = t.TempDir()
	cmd.Env = slices.Concat(os.Environ(), []string{"AWS_EC2_METADATA_DISABLED=true"}, opts.Env)
	w.Process = newProcess(t, name+" at "+w.URL, cmd, w.Healthy)
	w.Launch(t)
	if !opts.NoWait {
		w.WaitReady(t)
	}
	return w
}

// Root returns the top directory of the checkout.
func Root(t T) string {
	t.Helper()
	return filepath.Dir(strings.TrimSpace(Output(t, Tool(t, "go", "env", "GOMOD"))))
}

// built is the binary of this run: all its nodes must be the same program, and linking is slow.
var built struct {
	sync.Mutex
	path string
}

// Millrace returns the path of the product's binary, built from this checkout on the first call.
func Millrace(t T) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	if built.path == "" {
		root := Root(t)
		dir, unlock := lockCache(t, "millrace-"+fingerprint(root))
		defer unlock()
		path := filepath.Join(dir, "millrace")
		Output(t, Tool(t, "go", "build", "-C", root, "-buildvcs=false", "-o", path, "./cmd/millrace"))
		built.path = path
	}
	return built.path
}

func peerPlugins(t T) string {
	t.Helper()
	const (
		mongodb  = "org.mongodb.kafka:mongo-kafka-connect:" + MongoConnectorVersion
		debezium = "io.debezium:debezium-core:3.3.1.Final"
		provided = "-DexcludeGroupIds=org.apache.kafka,org.slf4j"
	)
	return Install(t, "plugins-"+fingerprint(mongodb, debezium, provided), func(dir string) {
		copyJars(t, filepath.Join(dir, "debezium"), []string{debezium}, provided+",com.fasterxml.jackson")
		copyJars(t, filepath.Join(dir, "mongodb"), []string{mongodb}, provided)
		// MongoDB's jar lacks the manifests that plugin.discovery=service_load reads.
		writeServices(t, filepath.Join(dir, "mongodb", "services.jar"), map[string]string{
			"org.apache.kafka.connect.sink.SinkConnector":     "com.mongodb.kafka.connect.MongoSinkConnector",
			"org.apache.kafka.connect.source.SourceConnector": "com.mongodb.kafka.connect.MongoSourceConnector",
		})
	})
}

func writeServices(t T, path string, providers map[string]string) {
	t.Helper()
	file, err := os.Create(path)
	Check(t, err)
	jar := zip.NewWriter(file)
	for service, class := range providers {
		entry, err := jar.Create("META-INF/services/" + service)
		Check(t, err)
		_, err = fmt.Fprintln(entry, class)
		Check(t, err)
	}
	Check(t, jar.Close())
	Check(t, file.Close())
}
