//go:build e2e

package security_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/keystore/keystoretest"
)

func trusting(listener, format string) stack.Props {
	return stack.Props{
		"bootstrap.servers": kafka.Bootstrap(listener), "security.protocol": "SSL",
		"ssl.truststore.type": format, "ssl.truststore.location": filepath.Join(stores, "trust."+format), "ssl.truststore.password": password,
	}
}

func mutual(format string) stack.Props {
	return stack.Merge(trusting("MTLS", format), stack.Props{
		"ssl.keystore.type": format, "ssl.keystore.location": filepath.Join(stores, "keys."+format), "ssl.keystore.password": password,
	})
}

func login(mechanism, jaas string) stack.Props {
	return stack.Merge(trusting("SASL", "PEM"), stack.Props{"security.protocol": "SASL_SSL", "sasl.mechanism": mechanism, "sasl.jaas.config": jaas})
}

func user(name, password string) string {
	return fmt.Sprintf(`username=%q password=%q;`, name, password)
}

// everywhere gives the settings to the node and to its connectors.
func everywhere(settings stack.Props) stack.Props {
	all := stack.Merge(settings, stack.Props{"value.converter": "org.apache.kafka.connect.storage.StringConverter", "millrace.log.level": "DEBUG"})
	for key, value := range settings {
		all["consumer."+key], all["producer."+key] = value, value
	}
	return all
}

// startCopy runs a source and a sink, and returns a function that sends one more line through them.
func startCopy(t *testing.T, node *stack.Worker, sink string, sinkSettings stack.Props) (passLine func()) {
	input, output, topic := stack.WriteFile(t, "in", ""), filepath.Join(t.TempDir(), "out"), kafka.NewTopic(t, 1)
	node.Put(t, stack.Unique("source"), stack.Props{"connector.class": "FileStreamSource", "file": input, "topic": topic})
	node.Put(t, sink, stack.Merge(stack.Props{"connector.class": "FileStreamSink", "file": output, "topics": topic}, sinkSettings))
	want := ""
	return func() {
		t.Helper()
		line := stack.Unique("line") + "\n"
		want += line
		file, err := os.OpenFile(input, os.O_APPEND|os.O_WRONLY, 0)
		stack.Check(t, err)
		defer file.Close()
		_, err = file.WriteString(line)
		stack.Check(t, err)
		stack.Eventually(t, func() error {
			if got, _ := os.ReadFile(output); string(got) != want {
				return fmt.Errorf("the sink wrote %q, want %q", got, want)
			}
			return nil
		})
	}
}

func expectNoPassword(t *testing.T, node *stack.Worker) {
	t.Helper()
	if strings.Contains(node.Log(), password) {
		t.Error("the log holds the password")
	}
}

func TestRecordsFlowUnderEachKindOfSecurity(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]stack.Props{
		"TLS":                trusting("TLS", "PEM"),
		"mutual TLS, PEM":    mutual("PEM"),
		"mutual TLS, PKCS12": mutual("PKCS12"),
		"mutual TLS, JKS":    mutual("JKS"),
		"PLAIN":              login("PLAIN", plainModule+user("node", password)),
		"SCRAM-SHA-256":      login("SCRAM-SHA-256", scramModule+user("node", password)),
		"SCRAM-SHA-512":      login("SCRAM-SHA-512", scramModule+user("node", password)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: everywhere(settings)})
			startCopy(t, node, stack.Unique("sink"), nil)()
			expectNoPassword(t, node)
		})
	}
}

func TestRecordsFlowOnAfterTokensExpire(t *testing.T) {
	t.Parallel()
	endpoint, issued := tokenEndpoint(t)
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: everywhere(stack.Merge(
		login("OAUTHBEARER", oauthModule+`clientId="node" clientSecret="`+password+`";`),
		stack.Props{
			"sasl.oauthbearer.token.endpoint.url": endpoint,
			"sasl.login.callback.handler.class":   "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
		}))})
	sink := stack.Unique("sink")
	passLine := startCopy(t, node, sink, nil)
	passLine()
	before := issued.Load()
	time.Sleep(tokenLifetime)
	passLine()
	node.Must(t, "GET", "/connectors/"+sink+"/offsets", nil)
	if issued.Load() == before {
		t.Error("no token was renewed")
	}
	expectNoPassword(t, node)
}

func TestANodeThatIsRefusedSaysWhyAndExits(t *testing.T) {
	t.Parallel()
	stranger := stack.WriteFile(t, "stranger.pem", keystoretest.NewAuthority().CertificatePEM())
	for want, settings := range map[string]stack.Props{
		"unknown authority":          stack.Merge(trusting("TLS", "PEM"), stack.Props{"ssl.truststore.location": stranger}),
		"the password is wrong":      stack.Merge(mutual("JKS"), stack.Props{"ssl.keystore.password": "wrong"}),
		"SASL Authentication Failed": login("SCRAM-SHA-512", scramModule+user("node", "not-"+password)),
	} {
		node := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: everywhere(settings), NoWait: true})
		if code := node.Wait(t); code != 1 || !strings.Contains(node.Log(), want) {
			t.Errorf("exit code %d, want 1 and %q in:\n%s", code, want, node.Log())
		}
		expectNoPassword(t, node)
	}
}

func TestARotatedSecretRestartsOnlyTheTasksThatUseIt(t *testing.T) {
	t.Parallel()
	secrets := stack.WriteFile(t, "secrets.properties", "user=node\npassword="+password)
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: stack.Merge(everywhere(login("PLAIN", plainModule+user("node", password))), stack.Props{
		"config.providers": "file", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
	})})
	rotated, steady := stack.Unique("rotated"), stack.Unique("steady")
	passRotated := startCopy(t, node, rotated, stack.Props{
		"consumer.override.sasl.jaas.config": plainModule + user("${file:"+secrets+":user}", "${file:"+secrets+":password}"),
	})
	passSteady := startCopy(t, node, steady, stack.Props{
		"consumer.override.sasl.jaas.config": plainModule + user("node", "${file:"+secrets+":password}"),
	})
	passRotated()
	passSteady()

	stack.Check(t, os.Rename(stack.WriteFile(t, "new", "user=other\npassword="+password), secrets))
	starts := func(name string) int { return strings.Count(node.Log(), `msg="task starts" connector=`+name+" ") }
	stack.Eventually(t, func() error {
		if starts(rotated) < 2 {
			return fmt.Errorf("%s has not restarted", rotated)
		}
		return nil
	})
	passRotated()
	passSteady()
	if n := starts(steady); n != 1 {
		t.Errorf("the task whose secret stayed started %d times", n)
	}
	expectNoPassword(t, node)
}
