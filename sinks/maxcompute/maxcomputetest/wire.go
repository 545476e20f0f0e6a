package maxcomputetest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	largestField                   = 8 << 20
	endOfRow, rowCount, sumOfBlock = 1<<25 - 1024, 1<<25 - 2, 1<<25 - 1
)

type row struct {
	text string
	wire []byte
	sum  uint32
}

// decoder reads values and feeds them to a row's checksum. After an error it
// reads zeros.
type decoder struct {
	rest []byte
	sum  uint32
	err  error
}

func (d *decoder) require(holds bool, what string) {
	if !holds && d.err == nil {
		d.err, d.rest = errors.New(what), nil
	}
}

func (d *decoder) take(n int) []byte {
	d.require(n <= len(d.rest), "the block is cut short")
	if d.err != nil {
		return make([]byte, 8)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) varint() uint64 {
	v, n := protowire.ConsumeVarint(d.rest)
	d.require(n > 0, "a number is malformed")
	d.take(max(n, 0))
	return v
}

func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func (d *decoder) summed(data []byte) []byte {
	d.sum = checksum(d.sum, data)
	return data
}

func (d *decoder) signed(width int) int64 {
	n := protowire.DecodeZigZag(d.varint())
	d.summed(binary.LittleEndian.AppendUint64(nil, uint64(n))[:width])
	return n
}

func (d *decoder) cell(kind string, wire protowire.Type) (text string) {
	wanted := protowire.VarintType
	switch kind {
	case "tinyint", "smallint", "int", "bigint":
		text = strconv.FormatInt(d.signed(8), 10)
	case "date":
		text = time.Unix(d.signed(8)*86400, 0).UTC().Format(time.DateOnly)
	case "datetime":
		text = time.UnixMilli(d.signed(8)).UTC().Format(time.RFC3339Nano)
	case "boolean":
		text = strconv.FormatBool(d.summed(d.take(1))[0] == 1)
	case "double":
		wanted, text = protowire.Fixed64Type, fmt.Sprint(math.Float64frombits(binary.LittleEndian.Uint64(d.summed(d.take(8)))))
	case "float":
		wanted, text = protowire.Fixed32Type, fmt.Sprint(math.Float32frombits(binary.LittleEndian.Uint32(d.summed(d.take(4)))))
	case "timestamp", "timestamp_ntz":
		wanted, text = protowire.BytesType, time.Unix(d.signed(8), d.signed(4)).UTC().Format(time.RFC3339Nano)
	default:
		length := d.varint()
		d.require(length <= largestField, "a field is too large")
		wanted, text = protowire.BytesType, string(d.summed(d.take(int(min(length, largestField)))))
	}
	d.require(wire == wanted, "a value is not of its column's type")
	return text
}

func decodeBlock(columns []column, block []byte) (rows []row, err error) {
	d := &decoder{rest: block}
	for start, cells := block, slices.Repeat([]string{"NULL"}, len(columns)); d.err == nil; {
		switch field, wire := protowire.DecodeTag(d.varint()); {
		case field == rowCount:
			d.require(bytes.Equal(start, appendEnd(nil, rows)), "the block's count or checksum is wrong")
			return rows, d.err
		case field == endOfRow:
			d.require(uint32(d.varint()) == d.sum, "a row's checksum is wrong")
			rows = append(rows, row{strings.Join(cells, "|"), start[:len(start)-len(d.rest)], d.sum})
			start, cells, d.sum = d.rest, slices.Repeat([]string{"NULL"}, len(columns)), 0
		case field < 1 || int(field) > len(columns):
			d.require(false, "there is no such column")
		default:
			d.summed(binary.LittleEndian.AppendUint32(nil, uint32(field)))
			cells[field-1] = d.cell(columns[field-1].Type, wire)
		}
	}
	return nil, d.err
}

func encodeBlock(rows []row) (block []byte) {
	for _, r := range rows {
		block = append(block, r.wire...)
	}
	return appendEnd(block, rows)
}

func appendEnd(block []byte, rows []row) []byte {
	var sum uint32
	for _, r := range rows {
		sum = checksum(sum, binary.LittleEndian.AppendUint32(nil, r.sum))
	}
	block = protowire.AppendVarint(protowire.AppendTag(block, rowCount, protowire.VarintType), protowire.EncodeZigZag(int64(len(rows))))
	return protowire.AppendVarint(protowire.AppendTag(block, sumOfBlock, protowire.VarintType), uint64(sum))
}
