package griddb

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// config is what a URL and its properties say. Exactly one of group, members and provider is set.
type config struct {
	group            netip.AddrPort
	interfaceAddress netip.Addr
	members          []string
	provider         string
	publicRoute      bool

	cluster, database string
	user, password    string
	application       string
	zone              *time.Location
	loginTimeout      time.Duration
}

const defaultLoginTimeout = 300 * time.Second

// parseURL never quotes the URL or a value from it in an error, as it may hold a password.
func parseURL(text string, properties map[string]string) (*config, error) {
	u, err := url.Parse(strings.TrimPrefix(strings.TrimSpace(text), "jdbc:"))
	if err != nil || u.Scheme != "gs" || u.Opaque != "" {
		return nil, errors.New("a GridDB URL has the form jdbc:gs://host:port/cluster/database")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("the URL's parameters must be name=value pairs joined by &, with % and ; percent-encoded")
	}
	p := map[string]string{}
	maps.Copy(p, properties)
	for name := range query {
		p[name] = query.Get(name)
	}
	password, _ := u.User.Password()
	cluster, database, _ := strings.Cut(strings.Trim(u.Path, "/"), "/")
	c := &config{
		cluster: cluster, database: cmp.Or(database, "public"), application: p["applicationName"],
		user: cmp.Or(p["user"], u.User.Username()), password: cmp.Or(p["password"], password),
		publicRoute: strings.EqualFold(p["connectionRoute"], "PUBLIC"),
	}
	return c, errors.Join(c.readNodes(u.Host, p), c.readSession(p))
}

func (c *config) readNodes(host string, p map[string]string) error {
	members, provider := p["notificationMember"], p["notificationProvider"]
	if text := p["notificationInterfaceAddress"]; text != "" {
		var err error
		if c.interfaceAddress, err = netip.ParseAddr(text); err != nil {
			return errors.New("notificationInterfaceAddress must be an IP address of this machine")
		}
	}
	switch {
	case host+members+provider == "", host != "" && members+provider != "", members != "" && provider != "":
		return errors.New("a GridDB URL needs exactly one of a host, notificationMember and notificationProvider")
	case provider != "":
		if u, err := url.Parse(provider); err != nil || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("notificationProvider must be an http or https URL")
		}
		c.provider = provider
		return nil
	}
	if group, err := netip.ParseAddrPort(host); err == nil && group.Addr().IsMulticast() {
		c.group = group
		return nil
	}
	for member := range strings.SplitSeq(host+members, ",") {
		member = strings.TrimSpace(member)
		name, port, _ := net.SplitHostPort(member)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || name == "" {
			return errors.New("a GridDB address is host:port; a node's SQL port is 20001 by default")
		}
		c.members = append(c.members, member)
	}
	return nil
}

func (c *config) readSession(p map[string]string) error {
	switch strings.ToUpper(p["sslMode"]) {
	case "", "DISABLED", "PREFERRED":
	default:
		return errors.New("TLS to GridDB is not supported: remove sslMode, or connect through a TLS tunnel")
	}
	if method := p["authentication"]; method != "" && !strings.EqualFold(method, "INTERNAL") {
		return errors.New("only authentication=INTERNAL is supported: use one of GridDB's own users")
	}
	seconds, err := strconv.ParseUint(cmp.Or(p["loginTimeout"], "0"), 10, 31)
	if err != nil {
		return errors.New("loginTimeout must be a number of seconds")
	}
	c.loginTimeout = cmp.Or(time.Duration(seconds)*time.Second, defaultLoginTimeout)

	// A plus that was not percent-encoded has become a space.
	switch zone := strings.Replace(p["timeZone"], " ", "+", 1); zone {
	case "":
	case "auto":
		c.zone = time.Local
	default:
		at, err := time.Parse("Z0700", strings.Replace(zone, ":", "", 1))
		if err != nil {
			return errors.New("timeZone must be Z, auto or an offset such as +09:00")
		}
		_, offset := at.Zone()
		c.zone = time.FixedZone(zone, offset)
	}
	return nil
}
