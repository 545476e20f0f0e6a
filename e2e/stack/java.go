package stack

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// KafkaVersion is the release of the broker and of the Kafka Connect peer.
const KafkaVersion = "4.3.1"

// Maven installs artifacts, each given as group:artifact:version, with their dependencies, and returns
// the directory of jars.
func Maven(t T, artifacts ...string) string {
	t.Helper()
	return Install(t, "maven-"+fingerprint(artifacts...), func(dir string) { copyJars(t, dir, artifacts) })
}

func copyJars(t T, dir string, artifacts []string, flags ...string) {
	t.Helper()
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		id := strings.Split(artifact, ":")
		if len(id) != 3 {
			t.Fatalf("%q is not group:artifact:version", artifact)
		}
		fmt.Fprintf(&dependencies,
			"<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			id[0], id[1], id[2])
	}
	pom := WriteFile(t, "pom.xml", `<project>
<modelVersion>4.0.0</modelVersion><groupId>millrace</groupId><artifactId>e2e</artifactId><version>0</version>
<dependencies>`+dependencies.String()+`</dependencies>
</project>`)

	_, unlock := lockCache(t, "maven") // Maven's local repository is not safe for concurrent writers.
	defer unlock()
	Output(t, Tool(t, "mvn", append(flags, "--batch-mode", "--quiet", "--file", pom,
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
		"-DincludeScope=runtime", "-DoutputDirectory="+dir)...))
}

// KafkaJars returns the directory of jars for the broker, its tools and Kafka Connect.
func KafkaJars(t T) string {
	t.Helper()
	artifacts := []string{"org.apache.logging.log4j:log4j-slf4j-impl:2.25.5"}
	for _, name := range []string{"kafka_2.13", "kafka-tools", "connect-runtime", "connect-json", "connect-transforms", "connect-file"} {
		artifacts = append(artifacts, "org.apache.kafka:"+name+":"+KafkaVersion)
	}
	return Maven(t, artifacts...)
}

// Java returns a command, for [Output] or [StartProcess], that runs a main class or a .java file with the
// given directories of jars. The JVM is set to start cheaply, not to run fast.
func Java(t T, jarDirs []string, main string, args ...string) *exec.Cmd {
	t.Helper()
	return java(t, frugalJVM(), jarDirs, main, args...)
}

func java(t T, flags, jarDirs []string, main string, args ...string) *exec.Cmd {
	t.Helper()
	var classPath []string
	for _, dir := range jarDirs {
		classPath = append(classPath, filepath.Join(dir, "*"))
	}
	flags = append(flags, "-cp", strings.Join(classPath, string(os.PathListSeparator)), main)
	return Tool(t, "java", append(flags, args...)...)
}

func frugalJVM() []string {
	return []string{
		"-Xms256m", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dfile.encoding=UTF-8",
	}
}

// kafkaServer returns the command of a broker or worker. For a benchmark its JVM has the flags of
// Kafka's start scripts and the given heap.
func kafkaServer(t T, benchmark bool, heap []string, main, propertiesFile string) *exec.Cmd {
	t.Helper()
	flags := append(frugalJVM(), "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
	if benchmark {
		flags = append(heap, "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35",
			"-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxInlineLevel=15")
	}
	return java(t, append(flags, "-Dlog4j2.level=WARN"), []string{KafkaJars(t)}, main, propertiesFile)
}

// Props are the settings of a server or connector.
type Props = map[string]string

// Merge returns the union of layers. Later ones win.
func Merge(layers ...Props) Props {
	merged := Props{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func writeProperties(t T, props Props) string {
	t.Helper()
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(props)) {
		fmt.Fprintf(&text, "%s=%s\n", key, escape.Replace(props[key]))
	}
	return WriteFile(t, "server.properties", text.String())
}
