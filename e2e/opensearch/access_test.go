//go:build e2e

package opensearch

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/keystore/keystoretest"
)

// guarded starts a TLS front that lets in the requests that pass.
func guarded(t *testing.T, secure *tls.Config, passes func(*http.Request) bool) *httptest.Server {
	server := front(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		if passes(r) {
			behind.ServeHTTP(w, r)
		} else {
			http.Error(w, "who is that?", http.StatusUnauthorized)
		}
	})
	server.TLS, server.Config.ErrorLog = secure, log.New(io.Discard, "", 0)
	server.StartTLS()
	return server
}

// expectRefused checks that the task fails so that it restarts, and blames no record.
func (r *rig) expectRefused(cure string) {
	r.Helper()
	bad, err := r.try(r.batch(`refused {}`))
	if expectError(r.T, err, cure); len(bad) > 0 || connector.IsPermanent(err) || connector.IsTransient(err) {
		r.Errorf("error %v, bad records %v", err, bad)
	}
}

func TestPasswordsAndCertificatesAreChecked(t *testing.T) {
	authority := keystoretest.NewAuthority()
	secure, client := authority.Issue("server").Server(), authority.Issue("client")
	secure.ClientAuth, secure.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
	secure.ClientCAs.AddCert(authority.Certificate)
	server := guarded(t, secure, func(r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		return user == "test" && password == "Test@123" || len(r.TLS.PeerCertificates) > 0
	})
	var (
		at    = "connection.url=" + server.URL + "/"
		named = strings.Replace(at, "127.0.0.1", "localhost", 1) // which the certificate does not list
		trust = "connection.ssl.truststore.location=" + stack.WriteFile(t, "ca.pem", authority.CertificatePEM())
		keys  = "connection.ssl.keystore.location=" + stack.WriteFile(t, "client.pem", client.KeyPEM()+client.CertificatePEM())
	)
	r := newRig(t, at, keys)
	r.expectRefused("connection.ssl.truststore.location")
	r.open(named, trust, keys)
	r.expectRefused("host name")
	r.open(at, trust, "connection.username=test", "connection.password=wrong", "behavior.on.malformed.documents=ignore")
	r.expectRefused("connection.password")

	r.open(at, trust, "connection.username=test", "connection.password=Test@123")
	r.write(`password {}`)
	r.open(named, trust, keys, "connection.ssl.endpoint.identification.algorithm=")
	r.write(`certificate {}`)
	r.open(at, keys, "connection.trust.all.certificates=true")
	r.write(`trusting {}`)
	r.expect(stack.Props{"password": "{}", "certificate": "{}", "trusting": "{}"})
}

// signedBy signs what arrived once more, as AWS does, and compares.
func signedBy(key aws.Credentials, service string, r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	again, hash := r.Clone(r.Context()), fmt.Sprintf("%x", sha256.Sum256(body))
	_, signed, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	maps.DeleteFunc(again.Header, func(name string, _ []string) bool { return !strings.Contains(signed, strings.ToLower(name)) })
	return v4.NewSigner().SignHTTP(r.Context(), key, again, hash, service, "eu-north-1", at) == nil &&
		again.Header.Get("Authorization") == r.Header.Get("Authorization") && r.Header.Get("X-Amz-Security-Token") == key.SessionToken
}

func TestRequestsAreSignedWithKeysAnAssumedRoleOrThePodsRole(t *testing.T) {
	var (
		fixed   = aws.Credentials{AccessKeyID: "FIXED", SecretAccessKey: "fixed-secret"}
		pod     = aws.Credentials{AccessKeyID: "POD", SecretAccessKey: "pod-secret", SessionToken: "pod-token"}
		assumed = aws.Credentials{AccessKeyID: "ASSUMED", SecretAccessKey: "assumed-secret", SessionToken: "assumed-token"}
	)
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		byPod, granted := signedBy(pod, "sts", r), pod
		switch {
		case r.FormValue("WebIdentityToken") == "service-account":
		case byPod && r.FormValue("ExternalId") == "shared" && r.FormValue("RoleSessionName") == "sink" && r.FormValue("DurationSeconds") == "900":
			granted = assumed
		default:
			t.Errorf("STS was asked %v", r.Form)
		}
		fmt.Fprintf(w, `<%sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>`+
			`<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
			r.FormValue("Action"), granted.AccessKeyID, granted.SecretAccessKey, granted.SessionToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	for name, value := range (stack.Props{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL_STS": sts.URL, "AWS_ACCESS_KEY_ID": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/pod", "AWS_WEB_IDENTITY_TOKEN_FILE": stack.WriteFile(t, "token", "service-account"),
	}) {
		t.Setenv(name, value)
	}

	authority, r := keystoretest.NewAuthority(), newRig(t)
	expecting := func(key aws.Credentials, settings ...string) {
		server := guarded(t, authority.Issue("domain").Server(), func(r *http.Request) bool { return signedBy(key, "es", r) })
		r.open(append(settings, "connection.url="+server.Listener.Addr().String(), "aws.region=eu-north-1", "aws.service.signing.name=es",
			"connection.ssl.truststore.certificates="+authority.CertificatePEM())...)
	}
	expecting(fixed, "aws.access_key_id=FIXED", "aws.secret_access_key=wrong")
	r.expectRefused("aws.*")
	expecting(fixed, "aws.access_key_id=FIXED", "aws.secret_access_key=fixed-secret")
	r.write(`keys {}`)
	expecting(pod)
	r.write(`pod {}`)
	expecting(assumed, "aws.sts.role.arn=arn:aws:iam::123456789012:role/writer", "aws.sts.role.session.name=sink",
		"aws.sts.role.external.id=shared", "aws.sts.role.session.duration=900")
	r.write(`role {}`)
	r.expect(stack.Props{"keys": "{}", "pod": "{}", "role": "{}"})
}

func TestADeadNodeIsPassedOver(t *testing.T) {
	r := newRig(t, "connection.url=http://"+stack.FreeAddr(t)+","+search.URL)
	r.write(`a {}`)
	r.write(`b {}`)
	r.expect(stack.Props{"a": "{}", "b": "{}"})
}
