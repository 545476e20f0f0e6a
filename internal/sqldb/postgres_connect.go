package sqldb

import (
	"bufio"
	"cmp"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/connector"
)

// postgresBaseline sets every key that pgx would otherwise take from the node's
// PG* variables or from files in its home directory.
const postgresBaseline = `host=unset port=5432 user=unset password=unset connect_timeout=0 passfile=` + os.DevNull + `
	sslmode=disable sslcert='' sslkey='' sslrootcert='' sslpassword='' sslcertmode=allow sslnegotiation=postgres
	min_protocol_version=3.0 max_protocol_version=3.0 require_auth=''`

// sourceApplication is how the sessions of sources know each other.
const sourceApplication = "millrace-source"

func locatePostgres(e *Endpoint) (func() (driver.Connector, error), error) {
	servers, database, err := e.servers("5432")
	if err != nil {
		return nil, err
	}
	if e.User == "" {
		return nil, errors.New("PostgreSQL needs a user; set connection.user")
	}
	e.refuseClasses("socketFactory", "authenticationPluginClassName", "sslhostnameverifier")
	tls, err := postgresSecurity(e, servers)
	if err != nil {
		return nil, err
	}
	session := map[string]string{"client_encoding": "UTF8", "DateStyle": "ISO", "TimeZone": cmp.Or(e.Zone.String(), "UTC"), "application_name": "millrace-sink"}
	target := "read-write"
	if e.Reading {
		session["application_name"], target = sourceApplication, "any"
	}
	for parameter, setting := range map[string]string{"currentSchema": "search_path", "ApplicationName": "application_name", "options": "options"} {
		if value := e.Parameter(parameter, ""); value != "" {
			session[setting] = value
		}
	}
	targets := map[string]string{
		"": target, "any": target, "primary": "primary", "master": "primary", "preferprimary": "primary",
		"secondary": "standby", "slave": "standby", "prefersecondary": "prefer-standby", "preferslave": "prefer-standby",
	}
	if target = targets[strings.ToLower(e.Parameter("targetServerType", ""))]; target == "" {
		return nil, errors.New("targetServerType must be any, primary, secondary or preferSecondary")
	}
	binding := strings.ToLower(e.Parameter("channelBinding", "prefer"))
	if binding != "prefer" && binding != "require" && binding != "disable" {
		return nil, errors.New("channelBinding must be disable, prefer or require")
	}
	timeout := e.Timeout("connectTimeout", time.Second, 10*time.Second)
	return func() (driver.Connector, error) {
		config, err := pgx.ParseConfig(postgresBaseline + " channel_binding=" + binding + " target_session_attrs=" + target)
		if err != nil {
			return nil, err
		}
		config.User, config.Password, config.Database, config.RuntimeParams = e.User, e.Password, database, session
		config.ConnectTimeout = timeout
		config.DefaultQueryExecMode = pgx.QueryExecModeExec // PgBouncer keeps no prepared statements
		config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
			return pgproto3.NewFrontend(bufio.NewReaderSize(r, 64<<10), w) // its own reads are of 8 KiB
		}
		var routes []*pgconn.FallbackConfig
		for _, server := range servers {
			host, port, _ := net.SplitHostPort(server)
			number, _ := strconv.ParseUint(port, 10, 16)
			secure, err := tls.config(server)
			if err != nil {
				return nil, err
			}
			routes = append(routes, &pgconn.FallbackConfig{Host: host, Port: uint16(number), TLSConfig: secure})
			if tls.mode == tlsIfOffered {
				routes = append(routes, &pgconn.FallbackConfig{Host: host, Port: uint16(number)})
			}
		}
		config.Host, config.Port, config.TLSConfig, config.Fallbacks = routes[0].Host, routes[0].Port, routes[0].TLSConfig, routes[1:]
		return stdlib.GetConnector(*config), nil
	}, nil
}

func postgresSecurity(e *Endpoint, servers []string) (*security, error) {
	var fallback string
	if e.denies("ssl") {
		fallback = "prefer"
	} else if e.flag("ssl") {
		fallback = "verify-full"
	}
	switch factory := e.Parameter("sslfactory", ""); strings.TrimPrefix(factory, "org.postgresql.ssl.") {
	case "", "LibPQFactory", "DefaultJavaSSLFactory":
	case "NonValidatingFactory":
		fallback = "require"
	default:
		return nil, errors.New("sslfactory names a Java class, which cannot run here; use sslrootcert, sslcert and sslkey")
	}
	mode, ok := map[string]tlsMode{
		"": tlsUnstated, "disable": tlsOff, "allow": tlsIfOffered, "prefer": tlsIfOffered,
		"require": tlsUnverified, "verify-ca": tlsVerifyIssuer, "verify-full": tlsVerifyHost,
	}[strings.ToLower(e.Parameter("sslmode", fallback))]
	if !ok {
		return nil, errors.New("sslmode must be disable, prefer, require, verify-ca or verify-full")
	}
	tls := &security{
		mode: mode, trust: e.file("sslrootcert"),
		identity: []connector.File{e.file("sslcert"), e.file("sslkey")}, keyPassword: e.Parameter("sslpassword", ""),
	}
	tls.settle(e, servers, tlsParameters{"sslmode=verify-full", "sslrootcert=FILE", "sslmode=prefer"})
	return tls, nil
}
