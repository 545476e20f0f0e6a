//go:build e2e

// Package security_test runs nodes against each way of securing a real broker.
package security_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/keystore/keystoretest"
)

const (
	password      = "hunter2-secret"
	tokenLifetime = 6 * time.Second

	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule required "
	oauthModule = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
)

var (
	kafka     *stack.Kafka
	authority = keystoretest.NewAuthority()
	stores    string // a directory of key stores and trust stores
)

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		makeStores(t)
		broker := authority.Issue("broker")
		const sasl = "listener.name.sasl."
		kafka = stack.StartKafka(t, stack.KafkaOptions{
			Listeners: []stack.Listener{{Name: "TLS", Protocol: "SSL"}, {Name: "MTLS", Protocol: "SSL"}, {Name: "SASL", Protocol: "SASL_SSL"}},
			FormatArgs: []string{
				"--add-scram", "SCRAM-SHA-256=[name=node,password=" + password + "]",
				"--add-scram", "SCRAM-SHA-512=[name=node,password=" + password + "]",
			},
			Props: stack.Props{
				"ssl.keystore.type":                  "PEM",
				"ssl.keystore.location":              stack.WriteFile(t, "broker.pem", broker.KeyPEM()+broker.CertificatePEM()),
				"ssl.truststore.type":                "PEM",
				"ssl.truststore.location":            filepath.Join(stores, "trust.PEM"),
				"listener.name.mtls.ssl.client.auth": "required",

				sasl + "sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
				sasl + "plain.sasl.jaas.config":         plainModule + `user_node="` + password + `" user_other="` + password + `";`,
				sasl + "scram-sha-256.sasl.jaas.config": scramModule + ";",
				sasl + "scram-sha-512.sasl.jaas.config": scramModule + ";",
				// Kafka's default validator takes unsigned tokens, and enforces their expiry.
				sasl + "oauthbearer.sasl.jaas.config":          oauthModule + `unsecuredLoginStringClaim_sub="broker";`,
				sasl + "oauthbearer.connections.max.reauth.ms": "60000",
			},
		})
		return m.Run()
	})
}

// makeStores has Java write the JKS and PKCS12 files, as it does for users.
func makeStores(t stack.T) {
	stores = t.TempDir()
	node := authority.Issue("node")
	stack.Check(t, os.WriteFile(filepath.Join(stores, "trust.PEM"), []byte(authority.CertificatePEM()), 0o600))
	stack.Check(t, os.WriteFile(filepath.Join(stores, "keys.PEM"), []byte(node.KeyPEM()+node.CertificatePEM()), 0o600))
	stack.Output(t, stack.Java(t, []string{stack.KafkaJars(t)}, filepath.Join("testdata", "Stores.java"), stores, password))
}

// tokenEndpoint serves short-lived tokens, and counts them.
func tokenEndpoint(t *testing.T) (url string, issued *atomic.Int32) {
	issued = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "node" || secret != password || r.FormValue("grant_type") != "client_credentials" {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		issued.Add(1)
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Sprintf(`{"sub":"node","exp":%.3f}`, float64(time.Now().Add(tokenLifetime).UnixMilli())/1000)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":%d}`, encode([]byte(`{"alg":"none"}`)), encode([]byte(claims)), int(tokenLifetime.Seconds()))
	}))
	t.Cleanup(server.Close)
	return server.URL, issued
}
