// Package wire reads and writes the messages of GridDB's SQL protocol, version -9.
//
// The protocol has no published specification; the tests hold bytes captured from a real server.
// All numbers are little-endian. A string or a block is a 32-bit length and that many bytes.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
)

// Version is the protocol's version, the same from GridDB 4.5 to 5.9.
const Version = -9

// MaxFrame is the size of the largest message that is read or sent.
const MaxFrame = 256 << 20

// Message is the type of a request and of its reply.
type Message int32

// The messages.
const (
	Connect Message = 100
	Login   Message = 102
	SQL     Message = 400
	Cancel  Message = 401 // has no reply

	announcement Message = 4000
)

// Operation is what an [SQL] message asks for.
type Operation int32

// The operations.
const (
	Execute Operation = 0
	Prepare Operation = 1
	Fetch   Operation = 5
	Close   Operation = 6
)

// The statuses of a reply. With any but the first, its body is an error.
const (
	StatusOK = iota
	StatusStatementError
	StatusNodeError
	StatusRefused
)

// The ids of options, which are sent in rising order.
const (
	OptionDatabase     = 5
	OptionTimeout      = 10001
	OptionRowLimit     = 10002
	OptionGroup        = 11000 // a block of the options that follow
	OptionFeatureLevel = 11005
	OptionApplication  = 11009
	OptionZoneOffset   = 11011
)

const magic = 65021048

// ErrMalformed is the error for bytes that are not of this protocol.
var ErrMalformed = errors.New("the bytes received are not GridDB's SQL protocol")

// Framing reads and writes the header of messages. It holds an address, which nobody reads but
// whose width depends on the network.
type Framing struct{ IPv6 bool }

func (f Framing) addressSize() int {
	if f.IPv6 {
		return 16
	}
	return 4
}

// Write appends a message whose body is written by body.
func (f Framing) Write(w *Writer, body func()) {
	w.Int32(magic)
	w.Raw(make([]byte, f.addressSize()+4))
	w.Int32(-1)
	w.Block(body)
}

// Read returns the body of the next message. Memory grows with the bytes that arrive, not with
// the length that the header claims.
func (f Framing) Read(from io.Reader) (*Reader, error) {
	header := make([]byte, 16+f.addressSize())
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(header[len(header)-4:]))
	if binary.LittleEndian.Uint32(header) != magic {
		return nil, ErrMalformed
	}
	if size > MaxFrame {
		return nil, fmt.Errorf("%w: a message of %d bytes is over the limit of %d", ErrMalformed, size, MaxFrame)
	}
	body := bytes.NewBuffer(make([]byte, 0, min(size, 1<<20)+bytes.MinRead))
	if _, err := io.CopyN(body, from, size); err != nil {
		return nil, err
	}
	return NewReader(body.Bytes()), nil
}

// ParseAnnouncement returns the SQL address in a datagram that a cluster sent to its multicast group.
func ParseAnnouncement(datagram []byte, framing Framing) (netip.AddrPort, bool) {
	r, err := framing.Read(bytes.NewReader(datagram))
	if err != nil || Message(r.Int32()) != announcement {
		return netip.AddrPort{}, false
	}
	host, _ := netip.AddrFromSlice(r.Raw(framing.addressSize()))
	port := r.Int32()
	return netip.AddrPortFrom(host, uint16(port)), r.Err() == nil && port > 0 && port <= 0xffff
}
