package griddb

import (
	"bytes"
	"database/sql/driver"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/griddb/wire"
)

// Whatever a peer sends, reading it ends soon, with no panic and no more rows than bytes.
func FuzzReply(f *testing.F) {
	var w wire.Writer
	w.Raw([]byte{0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 0, 0})
	w.Table([]wire.Column{{Label: "a", Type: wire.Any}, {Type: wire.String}, {Type: wire.Timestamp9}, {Type: wire.Short}},
		[][]driver.Value{{time.Unix(1, 1), "text", time.Unix(2, 2), int64(3)}, {[]byte{1}, nil, nil, nil}})
	f.Add(w.Bytes)
	var framed wire.Writer
	wire.Framing{}.Write(&framed, func() { framed.Raw(w.Bytes) })
	f.Add(framed.Bytes)

	f.Fuzz(func(t *testing.T, input []byte) {
		wire.ParseAnnouncement(input, wire.Framing{})
		if readError(wire.NewReader(input), wire.StatusRefused) == nil {
			t.Error("an error was read as success")
		}
		r, err := wire.Framing{}.Read(bytes.NewReader(input))
		if err != nil {
			r = wire.NewReader(input)
		}
		res, err := readResult(r)
		if err != nil || res.table == nil {
			return
		}
		row := make([]driver.Value, len(res.table.Columns))
		for n := 0; res.table.Next(row) == nil; n++ {
			if n > len(input) {
				t.Fatal("more rows than bytes")
			}
		}
	})
}
