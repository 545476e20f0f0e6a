package kafka

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/connector"
)

// recordLogins makes the broker accept any mechanism, and returns what clients send it.
func recordLogins(broker *kfake.Cluster, reply string) <-chan string {
	logins := make(chan string, 100)
	broker.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		return request.ResponseKind(), nil, true
	})
	broker.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		logins <- string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.SASLAuthBytes = []byte(reply)
		return response, nil, true
	})
	return logins
}

func TestBothClientsSignInToMSKWithTheEnvironmentsCredentials(t *testing.T) {
	for name, value := range (values{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
		"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "KEYID", "AWS_SECRET_ACCESS_KEY": "hunter2", "AWS_SESSION_TOKEN": "session",
	}) {
		t.Setenv(name, value)
	}
	f := start(t, values{
		protocolKey: "SASL_PLAINTEXT", mechanismKey: mskIAM, jaasKey: "software.amazon.msk.auth.iam.IAMLoginModule required;",
		"sasl.client.callback.handler.class": "software.amazon.msk.auth.iam.IAMClientCallbackHandler",
	})
	logins := recordLogins(f.broker, `{"version":"2020_10_22","request-id":"1"}`)
	_, err := f.admin.ClusterID(t.Context())
	check(t, err)
	check(t, f.client(t).Ping(t.Context()))
	if len(logins) < 2 {
		t.Fatalf("%d logins", len(logins))
	}
	for len(logins) > 0 {
		text := <-logins
		var signed values
		check(t, json.Unmarshal([]byte(text), &signed))
		if !strings.HasPrefix(signed["x-amz-credential"], "KEYID/") || !strings.HasSuffix(signed["x-amz-credential"], "/eu-west-1/kafka-cluster/aws4_request") ||
			signed["host"] != "127.0.0.1" || signed["x-amz-security-token"] != "session" || len(signed["x-amz-signature"]) != 64 || strings.Contains(text, "hunter2") {
			t.Errorf("got %s", text)
		}
	}
}

func TestTokensAreReusedUntilTheyExpire(t *testing.T) {
	for lifetime, want := range map[string]string{`,"expires_in":3600`: "token-1", `,"expires_in":1`: "token-2", ``: "token-2"} {
		var issued atomic.Int32
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token":"token-%d"%s}`, issued.Add(1), lifetime)
		}))
		defer endpoint.Close()
		token, err := login{tokenURL: endpoint.URL, clientID: "id", clientSecret: "secret"}.tokens(os.ReadFile)
		check(t, err)
		_, err = token()
		check(t, err)
		if got, err := token(); got != want {
			t.Errorf("lifetime %q: got %q, %v", lifetime, got, err)
		}
	}
}

func TestATokenEndpointsRefusalIsFinalAndItsBodyStaysPrivate(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "private", http.StatusUnauthorized) }))
	defer endpoint.Close()
	f := start(t, values{protocolKey: "SASL_PLAINTEXT", mechanismKey: oauthBearer, tokenURLKey: endpoint.URL, jaasKey: `M required clientId=a clientSecret=b;`})
	recordLogins(f.broker, "")
	_, err := f.admin.ClusterID(t.Context())
	if err == nil || connector.IsTransient(err) || !strings.Contains(err.Error(), "401") || strings.Contains(err.Error(), "private") {
		t.Errorf("got %v", err)
	}
}

func TestATokenFileAndExtensionsReachTheBroker(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(path, []byte("abc\n"), 0o600))
	f := start(t, values{protocolKey: "SASL_PLAINTEXT", mechanismKey: oauthBearer, tokenURLKey: "file://" + path, jaasKey: `M required extension_pool="p";`})
	logins := recordLogins(f.broker, "")
	_, err := f.admin.ClusterID(t.Context())
	check(t, err)
	if got := <-logins; got != "n,,\x01auth=Bearer abc\x01pool=p\x01\x01" {
		t.Errorf("got %q", got)
	}
}
