package keystore_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"strings"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/keystore"
	"github.com/millrace/millrace/internal/keystore/keystoretest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func jksOf(t *testing.T, identity, authority keystoretest.Identity, keyPassword string) []byte {
	key, err := x509.MarshalPKCS8PrivateKey(identity.Key)
	check(t, err)
	store := jks.New()
	check(t, store.SetTrustedCertificateEntry("a", jks.TrustedCertificateEntry{Certificate: jks.Certificate{Type: "X.509", Content: authority.Certificate.Raw}}))
	check(t, store.SetPrivateKeyEntry("b", jks.PrivateKeyEntry{
		PrivateKey: key, CertificateChain: []jks.Certificate{{Type: "X.509", Content: identity.Certificate.Raw}},
	}, []byte(keyPassword)))
	var content bytes.Buffer
	check(t, store.Store(&content, []byte("store")))
	return content.Bytes()
}

func TestEachFormatYieldsItsKeyAndAuthority(t *testing.T) {
	authority := keystoretest.NewAuthority()
	identity := authority.Issue("node")
	p12, err := pkcs12.Modern.Encode(identity.Key, identity.Certificate, []*x509.Certificate{authority.Certificate}, "store")
	check(t, err)
	encrypted, err := pkcs8.MarshalPrivateKey(identity.Key, []byte("key"), nil)
	check(t, err)
	chain := identity.CertificatePEM() + authority.CertificatePEM()
	plain := identity.KeyPEM() + chain

	for name, store := range map[string]struct {
		content     []byte
		keyPassword string
		locked      bool
	}{
		"JKS":                 {jksOf(t, identity, authority, "store"), "", true},
		"JKS, key's password": {jksOf(t, identity, authority, "key"), "key", true},
		"PKCS12":              {p12, "", true},
		"PEM":                 {[]byte(plain), "", false},
		"PEM, CRLF and BOM":   {[]byte("\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")), "", false},
		"PEM on one line":     {[]byte(strings.ReplaceAll(plain, "\n", " ")), "", false},
		"PEM, encrypted":      {append(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted}), chain...), "key", true},
	} {
		t.Run(name, func(t *testing.T) {
			certificate, err := keystore.Certificate(store.content, "store", store.keyPassword)
			check(t, err)
			roots, err := keystore.Authorities(store.content, "store")
			check(t, err)
			if !identity.Key.Equal(certificate.PrivateKey) {
				t.Error("got another key")
			}
			_, err = authority.Issue("other").Certificate.Verify(x509.VerifyOptions{Roots: roots})
			check(t, err)
			if _, err := keystore.Certificate(store.content, "wrong", ""); store.locked && (err == nil || !strings.Contains(err.Error(), "password is wrong")) {
				t.Errorf("with a wrong password: %v", err)
			}
		})
	}
}

func TestJKSTrustStoreNeedsNoPassword(t *testing.T) {
	authority := keystoretest.NewAuthority()
	_, err := keystore.Authorities(jksOf(t, authority, authority, "store"), "")
	check(t, err)
}

func TestUnusableStoresNameTheirFault(t *testing.T) {
	authority := keystoretest.NewAuthority()
	for want, content := range map[string]string{
		"not a JKS, PEM or readable PKCS12": "hello",
		"no private key":                    authority.CertificatePEM(),
		"does not match":                    authority.Issue("a").KeyPEM() + authority.CertificatePEM(),
		"damaged JKS":                       "\xfe\xed\xfe\xed\x00",
	} {
		if _, err := keystore.Certificate([]byte(content), "", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBlankIdentificationAlgorithmSkipsOnlyTheName(t *testing.T) {
	authority := keystoretest.NewAuthority()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", authority.Issue("server").Server())
	check(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Write([]byte{0})
			_ = conn.Close()
		}
	}()
	for _, c := range []struct {
		trusted   keystoretest.Identity
		algorithm string
		accepted  bool
	}{{authority, "https", false}, {authority, "", true}, {keystoretest.NewAuthority(), "", false}} {
		config, err := keystore.ReadSSL(connector.NewSettings(map[string]string{
			"ssl.truststore.certificates": c.trusted.CertificatePEM(), "ssl.endpoint.identification.algorithm": c.algorithm,
		}, connector.Files{})).Client(os.ReadFile)
		check(t, err)
		config.ServerName = "another.host"
		conn, err := net.Dial("tcp", listener.Addr().String())
		check(t, err)
		if err := tls.Client(conn, config).HandshakeContext(t.Context()); (err == nil) != c.accepted {
			t.Errorf("algorithm %q: got %v, want accepted=%v", c.algorithm, err, c.accepted)
		}
		_ = conn.Close()
	}
}
