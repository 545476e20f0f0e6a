package sqldb

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/keystore"
)

// tlsMode is how much a connection asks of TLS, in rising order.
type tlsMode int

const (
	tlsOff tlsMode = iota
	tlsIfOffered
	tlsUnverified
	tlsVerifyIssuer
	tlsVerifyHost
)

// security is a URL's TLS parameters. Only files that they name are ever read.
type security struct {
	mode                       tlsMode
	trust                      connector.File
	identity                   []connector.File // a key store, or a certificate and its key
	trustPassword, keyPassword string
}

func (t *security) warn(e *Endpoint, cure string) {
	if t.mode == tlsUnverified {
		e.settings.Warn(urlKey, "asks for TLS but does not check who the server is; use %s", cure)
	}
}

// config returns nil if TLS is off.
func (t *security) config(server string) (*tls.Config, error) {
	if t.mode == tlsOff {
		return nil, nil
	}
	host, _, _ := net.SplitHostPort(server)
	config := &tls.Config{ServerName: host, InsecureSkipVerify: t.mode < tlsVerifyHost}
	if t.trust.Path() != "" {
		content, err := t.trust.Read()
		if err == nil {
			config.RootCAs, err = keystore.Authorities(content, t.trustPassword)
		}
		if err != nil {
			return nil, connector.Permanent(fmt.Errorf("the certificates in %s: %w", t.trust.Path(), err))
		}
	}
	if t.mode == tlsVerifyIssuer {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	files := slices.DeleteFunc(slices.Clone(t.identity), func(file connector.File) bool { return file.Path() == "" })
	if len(files) > 0 {
		certificate, err := t.certificate(files)
		if err != nil {
			return nil, connector.Permanent(fmt.Errorf("the client's key, which must be PEM, PKCS12 or JKS: %w", err))
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func (t *security) certificate(files []connector.File) (tls.Certificate, error) {
	var content []byte
	for i, file := range files {
		part, err := file.Read()
		if err != nil {
			return tls.Certificate{}, err
		}
		if i > 0 {
			content = append(content, '\n')
		}
		content = append(content, part...)
	}
	return keystore.Certificate(content, t.keyPassword, "")
}
