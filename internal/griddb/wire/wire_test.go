package wire

import (
	"bytes"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// These bytes were captured from GridDB 5.9.0, or accepted by it.
const (
	capturedParameters = `01 0100000000000000 24000000 03000000 00000000ff00 00000000ff00 00000000ff00 0000
		00000000 00000000 00000000 32000000 0000000000000000 0000000000000000 00 0886a2279a38010000
		000000000000000000 ff0000000000000000 07 0944303031`
	capturedRows         = "20000000 0000000000000000 0000000000000000 04 86a2279a38010000 01 0944303031 01"
	capturedAnnouncement = "7824e003 c0000201 214e0000 00000000 11000000 a00f0000 c0000201 214e0000 10270000 00"
	// The columns of capturedRows.
	schema = "24000000 03000000 000000000804 000000000000 000000000000 0000 00000000 00000000 00000000"
)

func capturedRow() []driver.Value {
	return []driver.Value{time.Date(2012, 7, 18, 12, 54, 45, 126e6, time.UTC), "D001", nil}
}

func unhex(text string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return b
}

func readAll(b []byte, count int) (rows [][]driver.Value, err error) {
	table, err := NewReader(b).Table(count)
	for err == nil {
		row := make([]driver.Value, len(table.Columns))
		if err = table.Next(row); err == nil {
			rows = append(rows, row)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

func TestParametersAreTheCapturedBytes(t *testing.T) {
	var w Writer
	if w.Parameters(capturedRow()); !bytes.Equal(w.Bytes, unhex(capturedParameters)) {
		t.Errorf("wrote %x", w.Bytes)
	}
}

func TestCapturedRowsAreRead(t *testing.T) {
	rows, err := readAll(unhex(schema+capturedRows), 1)
	if err != nil || !reflect.DeepEqual(rows, [][]driver.Value{capturedRow()}) {
		t.Errorf("read %v, %v", rows, err)
	}
}

func TestCapturedAnnouncementNamesItsNode(t *testing.T) {
	datagram := unhex(capturedAnnouncement)
	if node, ok := ParseAnnouncement(datagram, Framing{}); !ok || node.String() != "192.0.2.1:20001" {
		t.Errorf("read %v, %v", node, ok)
	}
	for n := range datagram {
		if _, ok := ParseAnnouncement(datagram[:n], Framing{}); ok {
			t.Errorf("its first %d bytes passed for one", n)
		}
	}
}

func TestForeignAndOversizedFramesAreRefused(t *testing.T) {
	for _, input := range [][]byte{
		[]byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
		unhex("7824e003 00000000 00000000 ffffffff ffffff7f"),
	} {
		if _, err := (Framing{}).Read(bytes.NewReader(input)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%q gave %v", input, err)
		}
	}
}

func drawValue(t *rapid.T, of Type) driver.Value {
	if rapid.IntRange(0, 4).Draw(t, "null") == 0 {
		return nil
	}
	switch of {
	case Any:
		return drawValue(t, rapid.SampledFrom([]Type{String, Bool, Long, Double, Blob, Timestamp, Timestamp6, Timestamp9}).Draw(t, "type"))
	case String:
		return strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(0, 40).Draw(t, "times"))
	case Blob:
		return append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")...)
	case Bool:
		return rapid.Bool().Draw(t, "bool")
	case Float, Double:
		return float64(rapid.Float32().Draw(t, "float"))
	case Timestamp, Timestamp6, Timestamp9:
		unit := map[Type]time.Duration{Timestamp: time.Millisecond, Timestamp6: time.Microsecond}[of]
		return time.Unix(rapid.Int64Range(0, 253402300799).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).Truncate(unit).UTC()
	default:
		return rapid.Int64().Draw(t, "integer") >> (64 - 8*of.width())
	}
}

func TestTablesRoundTrip(t *testing.T) {
	types := rapid.SampledFrom([]Type{String, Bool, Byte, Short, Integer, Long, Float, Double, Timestamp, Blob, Timestamp6, Timestamp9, Any})
	rapid.Check(t, func(t *rapid.T) {
		var columns []Column
		for _, of := range rapid.SliceOfN(types, 1, 20).Draw(t, "columns") {
			columns = append(columns, Column{Type: of})
		}
		rows := make([][]driver.Value, rapid.IntRange(1, 4).Draw(t, "rows"))
		for i := range rows {
			for _, column := range columns {
				rows[i] = append(rows[i], drawValue(t, column.Type))
			}
		}
		var w Writer
		w.Table(columns, rows)
		if got, err := readAll(w.Bytes, len(rows)); err != nil || !reflect.DeepEqual(got, rows) {
			t.Fatalf("wrote %v and read %v, %v", rows, got, err)
		}
	})
}
