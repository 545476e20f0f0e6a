//go:build e2e

package compare

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

func TestSourceLabClientWorksUnchanged(t *testing.T) {
	t.Parallel()
	topic, jars := kafka.NewTopic(t, 1), stack.Maven(t, "org.sourcelab:kafka-connect-client:4.0.5")
	kafka.ProduceValues(t, topic, "a")
	got := stack.Output(t, stack.Java(t, []string{jars}, "testdata/OutsideClient.java",
		millrace.URL, stack.Unique("outside client"), topic, filepath.Join(t.TempDir(), "lines")))
	const want = "version=4.3.1;plugin=true;errors=3;created=sink;listed=true;config=true;updated=1;tasks=1;expanded=sink;paused=true;" +
		"resumed=true;restarted=true;restarted task=true;reset topics=true;stopped=true;deleted=true;gone=404;"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestKafkaConsumerGroupsShowsASinksLag(t *testing.T) {
	t.Parallel()
	name, topic := stack.Unique("lag"), kafka.NewTopic(t, 1)
	kafka.ProduceValues(t, topic, "a", "b", "c")
	millrace.Put(t, name, stack.Props{
		"connector.class": "FileStreamSink", "topics": topic, "file": filepath.Join(t.TempDir(), "lines"), "value.converter": "StringConverter",
	})
	stack.Eventually(t, func() error {
		if committed, err := kafka.Committed(t.Context(), "connect-"+name); committed != 3 {
			return fmt.Errorf("%d records are committed: %w", committed, err)
		}
		return nil
	})
	millrace.Must(t, "PUT", "/connectors/"+name+"/pause", nil)
	millrace.WaitTasks(t, name, 1, "PAUSED")
	kafka.ProduceValues(t, topic, "d", "e")

	table := stack.Output(t, stack.Java(t, []string{stack.KafkaJars(t)}, "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", kafka.Addr, "--timeout", "60000", "--describe", "--group", "connect-"+name))
	// Partition, committed offset, end offset, lag, member, host and client id.
	if row := topic + ` +0 +3 +5 +2 +\S+ +\S+ +connector-consumer-` + name + "-0"; !regexp.MustCompile(row).MatchString(table) {
		t.Errorf("want a row like %s in\n%s", row, table)
	}
	millrace.Delete(t, name)
}

// The connectors here are real ones, whose libraries word the errors, and point
// at a port of this test's on which nothing listens.
func TestRealConnectorsLeakNoSecret(t *testing.T) {
	t.Parallel()
	provided := stack.WriteFile(t, "secrets", "login=user:PLANTED-provided")
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: stack.Props{
		"millrace.log.level": "TRACE", "config.providers": "file", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
	}})
	closed, topic := stack.FreeAddr(t), kafka.NewTopic(t, 1)
	kafka.ProduceValues(t, topic, "\x00\x00\x00\x00\x01\x00")
	var seen strings.Builder

	for _, uri := range []string{
		"mongodb://u:PLANTED-1@" + closed + "/?serverSelectionTimeoutMS=100", "mongodb://u:PLANTED-%zz@" + closed, "mongodb://u:PLANTED-a/b@c@" + closed,
		"mongo://u:PLANTED-2@" + closed, "u:PLANTED-3@" + closed, "mongodb://" + closed + "/?authMechanismProperties=AWS_SESSION_TOKEN:PLANTED-4,x",
	} {
		config := stack.Props{"name": "m", "connector.class": "MongoSink", "topics": topic, "database": "d", "connection.uri": uri}
		refusal := node.Do(t, "PUT", "/connectors/m/config", config)
		if refusal.Status != 400 || !strings.Contains(refusal.Body, "connection.uri") {
			t.Errorf("%s gave %d %s", uri, refusal.Status, refusal.Body)
		}
		fmt.Fprintln(&seen, refusal.Body, node.Must(t, "PUT", "/connector-plugins/MongoSink/config/validate", config).Body)
	}

	for _, login := range []stack.Props{
		{"value.converter.schema.registry.url": "http://u:PLANTED-5@" + closed, "value.converter.basic.auth.credentials.source": "URL"},
		{"value.converter.basic.auth.user.info": "u:PLANTED-6"},
		{"value.converter.basic.auth.user.info": "${file:" + provided + ":login}"},
	} {
		name := stack.Unique("secret")
		node.Put(t, name, stack.Merge(stack.Props{
			"connector.class": "FileStreamSink", "topics": topic, "file": filepath.Join(filepath.Dir(provided), name), "value.converter": "AvroConverter",
			"value.converter.schema.registry.url": "http://" + closed, "value.converter.basic.auth.credentials.source": "USER_INFO",
		}, login))
	}
	stack.Eventually(t, func() error {
		all := node.Must(t, "GET", "/connectors?expand=info&expand=status&expand=health", nil).Body
		if fmt.Fprintln(&seen, all); strings.Count(all, `"health":{"state":"retrying"`) != 3 {
			return fmt.Errorf("not all are retrying: %s", all)
		}
		return nil
	})
	node.Stop(t)
	for _, leak := range regexp.MustCompile(`.{0,200}PLANTED.{0,40}`).FindAllString(seen.String()+node.Log(), 5) {
		t.Errorf("a secret is shown: %s", leak)
	}
}
