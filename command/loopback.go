package command

import (
	"fmt"
	"net"
)

// listenOnLoopback is for services that have no authentication.
func listenOnLoopback(flag, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if resolved.IP == nil {
		resolved.IP = net.IPv4(127, 0, 0, 1)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s: %s would be open to anyone on the network; use 127.0.0.1", flag, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}
