package sqldb

import (
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/connector"
)

// locateMySQL never allows LOAD DATA LOCAL, by which a server could ask for the
// node's files.
func locateMySQL(e *Endpoint) (func() (driver.Connector, error), error) {
	servers, database, err := e.servers("3306")
	if err != nil {
		return nil, err
	}
	if len(servers) > 1 {
		return nil, errors.New("names several servers; name one, such as the cluster's writer endpoint or a proxy")
	}
	e.refuseClasses("socketFactory", "authenticationPlugins")
	tls, err := mysqlSecurity(e, servers)
	if err != nil {
		return nil, err
	}
	e.nullZeroDates = strings.HasSuffix(strings.ToLower(e.Parameter("zeroDateTimeBehavior", "")), "null")
	timeout := e.Timeout("connectTimeout", time.Millisecond, 10*time.Second)
	// Unless it is strict, the server cuts values down to fit. A slow Kafka holds up a source's result.
	session := map[string]string{"sql_mode": "CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')", "net_write_timeout": "600"}
	if !e.Reading {
		// The server goes on with a statement whose client has left. Unless it gives up on a lock
		// within an attempt's minute, each attempt at an insert that commits by itself lands later.
		for _, name := range []string{"lock_wait_timeout", "innodb_lock_wait_timeout"} {
			session[name] = "CAST(LEAST(@@" + name + ", 25) AS UNSIGNED)"
		}
	}
	if name, value, ok := strings.Cut(e.Parameter("sessionVariables", ""), "="); ok {
		session[name] = value // the driver joins assignments with commas too
	}
	return func() (driver.Connector, error) {
		config := mysql.NewConfig()
		config.Net, config.Addr, config.User, config.Passwd, config.DBName = "tcp", servers[0], e.User, e.Password, database
		config.Timeout, config.Params, config.Logger = timeout, session, &mysql.NopLogger{}
		config.MaxAllowedPacket = 0 // the server's
		config.AllowFallbackToPlaintext = tls.mode == tlsIfOffered
		var err error
		if config.TLS, err = tls.config(servers[0]); err != nil {
			return nil, err
		}
		if err := config.Apply(mysql.Charset("utf8mb4", ""), mysql.TinyInt1IsBool(false)); err != nil {
			return nil, err
		}
		return mysql.NewConnector(config)
	}, nil
}

func mysqlSecurity(e *Endpoint, servers []string) (*security, error) {
	var fallback string
	if e.denies("verifyServerCertificate") {
		fallback = "preferred"
	}
	switch use, require, verify := strings.ToLower(e.Parameter("useSSL", "")), e.flag("requireSSL"), e.flag("verifyServerCertificate"); {
	case use == "false":
		fallback = "disabled"
	case verify:
		fallback = "verify_ca"
	case require, use == "true":
		fallback = "required"
	}
	mode, ok := map[string]tlsMode{
		"": tlsUnstated, "disabled": tlsOff, "preferred": tlsIfOffered, "required": tlsUnverified, "verify_ca": tlsVerifyIssuer, "verify_identity": tlsVerifyHost,
		"disable": tlsOff, "trust": tlsUnverified, "verify-ca": tlsVerifyIssuer, "verify-full": tlsVerifyHost, // MariaDB's
	}[strings.ToLower(e.Parameter("sslMode", fallback))]
	if !ok {
		return nil, errors.New("sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	tls := &security{
		mode: mode, trust: e.file("trustCertificateKeyStoreUrl"), trustPassword: e.Parameter("trustCertificateKeyStorePassword", ""),
		identity: []connector.File{e.file("clientCertificateKeyStoreUrl")}, keyPassword: e.Parameter("clientCertificateKeyStorePassword", ""),
	}
	if certificate := e.file("serverSslCert"); certificate.Path() != "" {
		tls.trust = certificate
	}
	tls.settle(e, servers, tlsParameters{"sslMode=VERIFY_IDENTITY", "trustCertificateKeyStoreUrl=file:FILE", "sslMode=PREFERRED"})
	return tls, nil
}
