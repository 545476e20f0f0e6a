package kafka

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/keystore/keystoretest"
)

type values = map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clientsOf(t *testing.T, layers ...values) *Clients {
	t.Helper()
	worker := values{bootstrapKey: "127.0.0.1:1"}
	for _, layer := range layers {
		maps.Copy(worker, layer)
	}
	s := connector.NewSettings(worker, connector.Files{})
	clients := ReadClients(s, connector.Files{})
	if problems := s.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	return clients
}

func override(c *Clients, role Role, overrides values) (values, *connector.Settings) {
	config := values{}
	for key, value := range overrides {
		config[string(role)+".override."+key] = value
	}
	s := connector.NewSettings(config, connector.Files{})
	return c.Override(s, role), s
}

const plainLogin = `org.apache.kafka.common.security.plain.PlainLoginModule required username="node" password="hunter2";`

func TestOverridesAreJudgedByPolicyAndByWhatTheyExpose(t *testing.T) {
	login := values{"consumer.security.protocol": "SASL_SSL", "consumer.sasl.mechanism": "SCRAM-SHA-256", "consumer.sasl.jaas.config": plainLogin}
	const elsewhere, reveals = "127.0.0.1:2", "could reveal"
	for name, c := range map[string]struct {
		worker, policy, overrides values
		want                      string
	}{
		"tuning":                   {login, nil, values{"max.poll.records": "5"}, ""},
		"a mistyped value":         {nil, nil, values{"max.poll.records": "many"}, "consumer.override.max.poll.records: invalid value"},
		"an incomplete login":      {nil, nil, values{protocolKey: "SASL_SSL"}, "consumer.override.sasl.mechanism: use PLAIN"},
		"policy None":              {nil, values{policyKey: "None"}, values{"max.poll.records": "5"}, "may not be overridden"},
		"policy Principal":         {login, values{policyKey: "Principal"}, values{jaasKey: plainLogin}, ""},
		"beyond Principal":         {login, values{policyKey: "Principal"}, values{bootstrapKey: elsewhere}, "may not be overridden"},
		"policy Allowlist":         {nil, values{policyKey: "Allowlist", "connector.client.config.override.allowlist": "group.id"}, values{"group.id": "g"}, ""},
		"other brokers, no login":  {nil, nil, values{bootstrapKey: elsewhere}, ""},
		"other brokers":            {login, nil, values{bootstrapKey: elsewhere}, reveals},
		"other brokers, own login": {login, nil, values{bootstrapKey: elsewhere, jaasKey: plainLogin}, ""},
		"other brokers, no SASL":   {login, nil, values{bootstrapKey: elsewhere, protocolKey: "PLAINTEXT"}, ""},
		"other brokers, allowed":   {login, values{policyKey: "All"}, values{bootstrapKey: elsewhere}, ""},
		"the same brokers":         {login, nil, values{bootstrapKey: "127.0.0.1:1"}, ""},
		"no TLS":                   {login, nil, values{protocolKey: "SASL_PLAINTEXT"}, reveals},
		"a weaker mechanism":       {login, nil, values{mechanismKey: "PLAIN"}, reveals},
		"another token endpoint":   {login, nil, values{tokenURLKey: "http://127.0.0.1:2"}, reveals},
		"a key store":              {nil, nil, values{"ssl.keystore.location": "/nowhere/k.jks"}, "millrace.files.allowed"},
		"a token file":             {nil, nil, values{tokenURLKey: "file:///nowhere/token"}, "millrace.files.allowed"},
	} {
		_, s := override(clientsOf(t, c.worker, c.policy), Consumer, c.overrides)
		got := ""
		for _, problem := range s.Problems() {
			got += problem.Error()
		}
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestKeysWithoutMeaningAreNamed(t *testing.T) {
	_, s := override(clientsOf(t), Producer, values{"batch.size": "1", "linger.ms": "5", "lingre.ms": "5"})
	if w := s.Warnings(); len(w) != 1 || w[0].Key != "producer.override.batch.size" {
		t.Errorf("warnings: %v", w)
	}
	if unread := s.Unread(); len(unread) != 1 || unread[0] != "producer.override.lingre.ms" {
		t.Errorf("unread: %v", unread)
	}
}

func TestWorkersOwnLoginReachesOnlyAdminClients(t *testing.T) {
	clients := clientsOf(t, values{protocolKey: "SASL_SSL", mechanismKey: "PLAIN", jaasKey: plainLogin})
	for role, want := range map[Role]string{Admin: plainLogin, Consumer: "", Producer: ""} {
		if merged, _ := override(clients, role, nil); merged[jaasKey] != want {
			t.Errorf("%s has the login %q", role, merged[jaasKey])
		}
	}
}

func TestOnlyTheWorkersOwnStoresEscapeTheAllowList(t *testing.T) {
	own, other := filepath.Join(t.TempDir(), "own.pem"), filepath.Join(t.TempDir(), "other.pem")
	for _, path := range []string{own, other} {
		check(t, os.WriteFile(path, []byte(keystoretest.NewAuthority().CertificatePEM()), 0o600))
	}
	clients := clientsOf(t, values{"consumer.security.protocol": "SSL", "consumer.ssl.truststore.location": own})
	merged, _ := override(clients, Consumer, nil)
	_, err := clients.Consumer(merged, "id")
	check(t, err)
	merged["ssl.truststore.location"] = other
	if _, err := clients.Consumer(merged, "id"); err == nil || !strings.Contains(err.Error(), "millrace.files.allowed") {
		t.Errorf("got %v", err)
	}
}

func TestFetchesGrowWithManyPartitionsUnlessTheUserSetTheirSize(t *testing.T) {
	for _, c := range []struct {
		set              string
		partitions, want int
	}{{"0", 4, 1 << 20}, {"0", 256, 2 << 20}, {"0", 10_000, 4 << 20}, {"1000", 10_000, 1000}} {
		consumer, err := clientsOf(t).Consumer(values{bootstrapKey: "127.0.0.1:1", "fetch.max.bytes": c.set}, "id")
		check(t, err)
		if got := consumer.FetchSize(c.partitions); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestJavasExtremeValuesStillMakeAClient(t *testing.T) {
	const most = "2147483647"
	clients := clientsOf(t)
	settings := values{
		bootstrapKey: "PLAINTEXT://127.0.0.1:1", "request.timeout.ms": most, "metadata.max.age.ms": "0", "fetch.max.bytes": most,
		"fetch.max.wait.ms": "0", "max.request.size": most, "buffer.memory": "0", "acks": "1", "session.timeout.ms": "7000",
	}
	consumer, err := clients.Consumer(settings, strings.Repeat("x", 1000))
	check(t, err)
	producer, err := clients.Producer(settings, "id")
	check(t, err)
	check(t, kgo.ValidateOpts(consumer.Options...))
	check(t, kgo.ValidateOpts(producer.Options...))
	if consumer.SessionTimeout != 7*time.Second || consumer.HeartbeatInterval != 0 {
		t.Errorf("got %+v", consumer)
	}
}
