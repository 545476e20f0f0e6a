package sqldb

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
)

// parameter is a name and value of the URL. key is the setting that gave it.
type parameter struct{ name, value, key string }

// locate chooses the dialect and has it read the URL.
func (e *Endpoint) locate(address string) (err error) {
	address, query, _ := strings.Cut(address, "?")
	var known []string
	for _, dialect := range dialects() {
		known = append(known, fmt.Sprintf("jdbc:%s: (%s)", dialect.Schemes[0], dialect.Name))
		for _, scheme := range dialect.Schemes {
			if prefix := "jdbc:" + scheme + ":"; strings.HasPrefix(strings.ToLower(address), prefix) {
				e.Dialect, e.Address = dialect, address[len(prefix):]
			}
		}
	}
	if e.Dialect == nil {
		return fmt.Errorf("is not the URL of a supported database; it must start with one of %s", strings.Join(known, ", "))
	}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, hasValue := strings.Cut(pair, "=")
		if value, err = url.QueryUnescape(value); err != nil {
			return errors.New("a parameter holds a % that is not an escape; write it as %25")
		}
		shown := name
		if !hasValue { // it may be the rest of a password
			shown = "with no value (write & in a value as %26)"
		}
		e.parameters[strings.ToLower(name)] = parameter{shown, value, urlKey}
	}
	e.User, e.Password = e.Parameter("user", e.User), e.Parameter("password", e.Password)
	if e.connector, err = e.Locate(e); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(e.parameters)) {
		e.settings.Warn(e.parameters[name].key, "the parameter %.50s is ignored", e.parameters[name].name)
	}
	return nil
}

// Parameter takes a parameter of the URL, named in any letter case. Users are
// warned of those that a dialect leaves.
func (e *Endpoint) Parameter(name, fallback string) string {
	given, ok := e.parameters[strings.ToLower(name)]
	if !ok {
		return fallback
	}
	delete(e.parameters, strings.ToLower(name))
	return given.value
}

// Timeout takes a parameter that counts units of time.
func (e *Endpoint) Timeout(name string, unit, fallback time.Duration) time.Duration {
	n, err := strconv.ParseUint(e.Parameter(name, "0"), 10, 31)
	if err != nil {
		e.settings.Fail(urlKey, "the parameter %s must be a whole number", name)
	}
	if n == 0 {
		return fallback
	}
	return time.Duration(n) * unit
}

// flag takes a parameter that is true if it is given with no value.
func (e *Endpoint) flag(name string) bool {
	return slices.Contains([]string{"", "true", "yes"}, strings.ToLower(e.Parameter(name, "false")))
}

// denies reports whether a parameter is given as false, and takes it if so.
func (e *Endpoint) denies(name string) bool {
	return strings.EqualFold(e.parameters[strings.ToLower(name)].value, "false") && !e.flag(name)
}

// file takes a parameter that names a file, which the allow-list must cover.
func (e *Endpoint) file(name string) connector.File {
	path := strings.TrimPrefix(strings.TrimPrefix(e.Parameter(name, ""), "file://"), "file:")
	if path == "" {
		return connector.File{}
	}
	file, err := e.files.File(path)
	if err != nil {
		e.settings.Fail(urlKey, "the parameter %s names the file %.200q: %v", name, path, err)
	}
	return file
}

// refuseClasses fails parameters that would have a Java class make the connection.
func (e *Endpoint) refuseClasses(names ...string) {
	for _, name := range names {
		if e.Parameter(name, "") != "" {
			e.settings.Fail(urlKey, "the parameter %s names a Java class, which cannot run here; connect directly or through a proxy", name)
		}
	}
}

// servers reads an address of the form //[user:password@]host[:port],.../database.
func (e *Endpoint) servers(defaultPort string) (servers []string, database string, err error) {
	malformed := fmt.Errorf("must have the form jdbc:%s://HOST:PORT/DATABASE", e.Schemes[0])
	rest, ok := strings.CutPrefix(e.Address, "//")
	hosts, database, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(hosts, '@'); at >= 0 {
		login, err := url.Parse("//" + hosts[:at] + "@host")
		if err != nil {
			return nil, "", malformed
		}
		if password, given := login.User.Password(); given {
			e.Password = password
		}
		e.User, hosts = login.User.Username(), hosts[at+1:]
	}
	if database, err = url.PathUnescape(database); err != nil || !ok {
		return nil, "", malformed
	}
	for server := range strings.SplitSeq(hosts, ",") {
		host, port, err := net.SplitHostPort(server)
		if err != nil {
			host, port, err = net.SplitHostPort(server + ":" + defaultPort)
		}
		if _, wrongPort := strconv.ParseUint(port, 10, 16); err != nil || wrongPort != nil || host == "" {
			return nil, "", malformed
		}
		servers = append(servers, net.JoinHostPort(host, port))
	}
	return servers, database, nil
}
