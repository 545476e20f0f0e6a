package mongodb

import (
	"crypto/tls"
	"fmt"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/keystore"
)

// store is a key store or a trust store.
type store struct {
	key      string
	file     connector.File
	password string
}

func readStore(s *connector.Settings, key, holds string) store {
	return store{
		key:      key,
		file:     s.File(key, "A JKS, PKCS12 or PEM file with "+holds+"."),
		password: s.Secret(key+"Password", "The password of "+key+"."),
	}
}

func (s store) isSet() bool { return s.file.Path() != "" }

// load hands the store's content to use, if there is a store.
func (s store) load(use func(content []byte) error) error {
	if !s.isSet() {
		return nil
	}
	content, err := s.file.Read()
	if err == nil {
		err = use(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.key, err)
	}
	return nil
}

// secure adds the stores to config, which is nil for a connection without TLS.
func (c Connection) secure(config *tls.Config) error {
	if config == nil {
		return nil
	}
	err := c.trust.load(func(content []byte) (err error) {
		config.RootCAs, err = keystore.Authorities(content, c.trust.password)
		return err
	})
	if err != nil {
		return err
	}
	return c.identity.load(func(content []byte) error {
		certificate, err := keystore.Certificate(content, c.identity.password, "")
		config.Certificates = []tls.Certificate{certificate}
		return err
	})
}
