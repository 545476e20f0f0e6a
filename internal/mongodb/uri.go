package mongodb

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const (
	plainScheme = "mongodb://"
	srvScheme   = "mongodb+srv://"
)

// address is a connection string, read without the DNS look-ups and file
// reads that the driver's parser makes.
type address struct {
	uri             string // for the driver, without the options that name files
	servers         string // the scheme and the sorted hosts
	namedFiles      bool
	encrypted       bool
	wTimeout        int    // the driver ignores wTimeoutMS
	oidcEnvironment string // where the driver would get a token to log in with
}

func parseAddress(text string) (address, error) {
	scheme := plainScheme
	if strings.HasPrefix(text, srvScheme) {
		scheme = srvScheme
	}
	rest, ok := strings.CutPrefix(text, scheme)
	if !ok {
		return address{}, errors.New("it must start with mongodb:// or mongodb+srv://")
	}
	location, query, _ := strings.Cut(rest, "?")
	if !strings.Contains(location, "/") {
		location += "/"
	}
	hosts, _, _ := strings.Cut(location[strings.LastIndex(location, "@")+1:], "/")
	if strings.Contains(query, "@") && !strings.Contains(rest[:len(rest)-len(query)], "/") {
		return address{}, errors.New("a ? in the user name or password must be written %3F")
	}
	a := address{servers: scheme + strings.Join(slices.Sorted(strings.SplitSeq(hosts, ",")), ",")}
	kept, err := a.readOptions(query)
	if err != nil {
		return address{}, err
	}
	a.uri = scheme + location + "?" + strings.Join(kept, "&")
	if scheme == srvScheme { // as a plain address it is checked with no look-up
		kept = slices.DeleteFunc(kept, func(option string) bool { return strings.HasPrefix(strings.ToLower(option), "srv") })
	}
	settings := options.Client().ApplyURI(plainScheme + location + "?" + strings.Join(kept, "&"))
	a.encrypted = settings.TLSConfig != nil || scheme == srvScheme
	if settings.Auth != nil {
		a.oidcEnvironment = settings.Auth.AuthMechanismProperties["ENVIRONMENT"]
	}
	return a, settings.Validate()
}

// readOptions returns the options that the driver may see.
func (a *address) readOptions(query string) (kept []string, _ error) {
	for _, option := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(option, "=")
		name, _ = url.QueryUnescape(name) // the driver reports a malformed name
		switch strings.ToLower(name) {
		case "tlscafile", "sslcertificateauthorityfile", "tlscertificatekeyfile", "sslclientcertificatekeyfile",
			"tlscertificatefile", "tlsprivatekeyfile":
			a.namedFiles = true
			continue
		case "wtimeoutms":
			var err error
			if a.wTimeout, err = strconv.Atoi(value); err != nil {
				return nil, errors.New("wTimeoutMS must be a whole number")
			}
		case "authmechanism":
			if strings.EqualFold(value, "GSSAPI") {
				return nil, errors.New("authMechanism=GSSAPI needs a C library that Millrace is built without; use SCRAM, X.509, PLAIN, AWS or OIDC")
			}
		}
		kept = append(kept, option)
	}
	return kept, nil
}
