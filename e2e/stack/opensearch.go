package stack

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// OpenSearchVersion is the release of the server. It has no security plugin.
const OpenSearchVersion = "3.5.0"

// OpenSearchOptions describe a single node.
type OpenSearchOptions struct {
	// Props are added to the node's settings.
	Props Props
	// Benchmark runs the JVM as it ships, in place of one that starts cheaply.
	Benchmark bool
}

// OpenSearch is a running node and a client of its API.
type OpenSearch struct {
	*Process
	URL string
	api REST
}

// StartOpenSearch starts a node and waits until it takes writes.
func StartOpenSearch(t T, opts OpenSearchOptions) *OpenSearch {
	t.Helper()
	dir, err := os.MkdirTemp("", "millrace-opensearch-") // Others may not enter t's directories.
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(dir)) })
	prefix := filepath.Dir(Conda(t, "opensearch="+OpenSearchVersion))
	Check(t, os.MkdirAll(filepath.Join(prefix, "libexec/opensearch/plugins"), 0o755)) // The package lacks it.

	jvm := "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
	if opts.Benchmark {
		jvm = "-Xms1g -Xmx1g -XX:+UseG1GC -XX:G1ReservePercent=25 -XX:InitiatingHeapOccupancyPercent=30 --add-modules=jdk.incubator.vector"
	}
	addr := FreeAddr(t)
	writeOpenSearchConfig(t, filepath.Join(dir, "config"), jvm, Merge(Props{
		"discovery.type": "single-node", "network.host": "127.0.0.1",
		"http.port": portOf(t, addr), "transport.port": portOf(t, FreeAddr(t)),
		"path.data": filepath.Join(dir, "data"), "path.logs": filepath.Join(dir, "logs"),
		"cluster.routing.allocation.disk.threshold_enabled": "false",
	}, opts.Props))

	var command []string
	if os.Geteuid() == 0 {
		command, prefix = asNobody(t, dir, prefix)
	}
	command = append(command, filepath.Join(prefix, "libexec/opensearch/bin/opensearch"))
	cmd := Tool(t, command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "OPENSEARCH_JAVA_HOME="+filepath.Join(prefix, "lib/jvm"),
		"OPENSEARCH_PATH_CONF="+filepath.Join(dir, "config"), "OPENSEARCH_TMPDIR="+dir)

	o := &OpenSearch{URL: "http://" + addr, api: REST{URL: "http://" + addr}}
	o.Process = StartProcess(t, "OpenSearch", cmd, func() error {
		reply, err := o.api.Try(t.Context(), http.MethodGet, "/_cluster/health?wait_for_status=yellow&timeout=1s", nil)
		if err != nil {
			return err
		}
		return reply.err()
	})
	return o
}

func writeOpenSearchConfig(t T, dir, jvm string, settings Props) {
	t.Helper()
	yaml, err := json.Marshal(settings)
	Check(t, err)
	Check(t, os.Mkdir(dir, 0o755))
	for name, content := range map[string]string{
		"opensearch.yml": string(yaml),
		"jvm.options":    strings.ReplaceAll(jvm+" -Djava.io.tmpdir=${OPENSEARCH_TMPDIR} -javaagent:agent/opensearch-agent.jar", " ", "\n"),
		"log4j2.properties": "appender.out.type=Console\nappender.out.name=out\n" +
			"rootLogger.level=warn\nrootLogger.appenderRef.out.ref=out\n",
	} {
		Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}

// asNobody prepares to run a server that refuses to be root. It gives dir to
// that user, and puts in it a copy of the installation, as root's cache is closed.
func asNobody(t T, dir, prefix string) (command []string, copied string) {
	t.Helper()
	const nobody = 65534
	id := strconv.Itoa(nobody)
	Output(t, Tool(t, "chown", "-R", id, dir))
	copied = filepath.Join(dir, "installed")
	if exec.Command("cp", "-al", prefix, copied).Run() != nil { // Links cannot cross file systems.
		Check(t, os.RemoveAll(copied))
		Output(t, Tool(t, "cp", "-a", prefix, copied))
	}
	return []string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "KILL"}, copied
}

func portOf(t T, addr string) string {
	t.Helper()
	_, port, err := net.SplitHostPort(addr)
	Check(t, err)
	return port
}

// Must sends a request as [REST.Try] does, and ends t unless it succeeds.
func (o *OpenSearch) Must(t T, method, path string, body any) Reply {
	t.Helper()
	return o.api.Must(t, method, path, body)
}

// Document is what an index holds under one id.
type Document struct {
	Index   string          `json:"_index"`
	ID      string          `json:"_id"`
	Version int64           `json:"_version"`
	Routing string          `json:"_routing"`
	Source  json.RawMessage `json:"_source"`
}

// Documents returns all that an index, alias or data stream holds, or nothing if there is none.
func (o *OpenSearch) Documents(t T, name string) (all []Document) {
	t.Helper()
	var page struct {
		Scroll string `json:"_scroll_id"`
		Hits   struct{ Hits []Document }
	}
	Eventually(t, func() error { // A new index cannot be searched at once.
		o.Must(t, http.MethodPost, "/"+name+"/_refresh?ignore_unavailable=true", nil)
		reply := o.api.Do(t, http.MethodGet, fmt.Sprintf("/%s/_search?ignore_unavailable=true&version=true&sort=_doc&size=10000&scroll=1m&allow_partial_search_results=false", name), nil)
		if reply.err() == nil {
			reply.Decode(t, &page)
		}
		return reply.err()
	})
	for len(page.Hits.Hits) > 0 {
		all, page.Hits.Hits = append(all, page.Hits.Hits...), nil
		o.Must(t, http.MethodPost, "/_search/scroll", Props{"scroll": "1m", "scroll_id": page.Scroll}).Decode(t, &page)
	}
	if page.Scroll != "" {
		o.api.Do(t, http.MethodDelete, "/_search/scroll", Props{"scroll_id": page.Scroll})
	}
	return all
}

// Indexed returns how many documents the server has written to an index, overwritten ones too.
// With no name it counts them all.
func (o *OpenSearch) Indexed(t T, name string) int {
	t.Helper()
	var stats struct {
		All struct {
			Primaries struct {
				Indexing struct {
					Total int `json:"index_total"`
				}
			}
		} `json:"_all"`
	}
	o.Must(t, http.MethodGet, path.Join("/", name, "_stats/indexing")+"?level=cluster", nil).Decode(t, &stats)
	return stats.All.Primaries.Indexing.Total
}
