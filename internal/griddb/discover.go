package griddb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/millrace/millrace/internal/griddb/wire"
)

// discoveryWait is over twice the usual interval between announcements, so that one may be lost.
const discoveryWait = 11 * time.Second

// ErrNoNode says that the search for the cluster's nodes came to nothing, for now.
var ErrNoNode = errors.New("no GridDB node was found")

// discover returns the SQL addresses of the cluster's nodes.
func (c *config) discover(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryWait)
	defer cancel()
	switch {
	case c.group.IsValid():
		node, err := c.awaitAnnouncement(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w on the multicast address %s (%w); where multicast does not work, as in most clouds "+
				"and containers, name a node: jdbc:gs://HOST:20001/%s/%s", ErrNoNode, c.group, err, c.cluster, c.database)
		}
		return []string{node.String()}, nil
	case c.provider != "":
		nodes, err := c.askProvider(ctx)
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // without the URL, which may hold a secret
		}
		if err != nil {
			return nil, fmt.Errorf("%w through the notificationProvider: %w", ErrNoNode, err)
		}
		return nodes, nil
	default:
		return slices.Clone(c.members), nil
	}
}

func (c *config) awaitAnnouncement(ctx context.Context) (netip.AddrPort, error) {
	device, err := interfaceWith(c.interfaceAddress)
	if err != nil {
		return netip.AddrPort{}, err
	}
	socket, err := net.ListenMulticastUDP("udp", device, net.UDPAddrFromAddrPort(c.group))
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })()
	datagram := make([]byte, 1500)
	for {
		n, err := socket.Read(datagram)
		if err != nil {
			return netip.AddrPort{}, err
		}
		if node, ok := wire.ParseAnnouncement(datagram[:n], wire.Framing{IPv6: c.group.Addr().Is6()}); ok {
			return node, nil
		}
	}
}

// interfaceWith returns nil, which leaves the choice to the system, for the zero address.
func interfaceWith(address netip.Addr) (*net.Interface, error) {
	if !address.IsValid() {
		return nil, nil
	}
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	for _, device := range devices {
		networks, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, network := range networks {
			if prefix, err := netip.ParsePrefix(network.String()); err == nil && prefix.Addr() == address {
				return &device, nil
			}
		}
	}
	return nil, fmt.Errorf("no interface has the notificationInterfaceAddress %s", address)
}

func (c *config) askProvider(ctx context.Context) ([]string, error) {
	const longestList = 4 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.provider, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	var listed []struct {
		SQL, SQLPublic struct {
			Address string
			Port    int
		}
	}
	err = json.NewDecoder(io.LimitReader(response.Body, longestList)).Decode(&listed)
	var nodes []string
	for _, node := range listed {
		if c.publicRoute {
			node.SQL = node.SQLPublic
		}
		if node.SQL.Address != "" {
			nodes = append(nodes, net.JoinHostPort(node.SQL.Address, strconv.Itoa(node.SQL.Port)))
		}
	}
	if err != nil || len(nodes) == 0 {
		return nil, errors.New(`its answer is not a JSON array of nodes with "sql":{"address":…,"port":…}`)
	}
	return nodes, nil
}
