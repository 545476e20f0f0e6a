package tdengine

import (
	"encoding/binary"
	"errors"
	"math"
	"unicode/utf8"

	"github.com/millrace/millrace/connector"
)

// A block holds rows column by column, in little-endian order:
//
//	header    version, length, rows, columns, flags (4 bytes each), group (8)
//	types     for each column, its type (1) and width (4)
//	lengths   for each column, the length of its data (4)
//	columns   fixed width: a bitmap of NULLs, then the values
//	          otherwise: an offset for each row (4; -1 is NULL), then the values, each after its length (2)
const (
	blockRowsAt     = 8
	blockHeaderSize = 28
	blockTypeSize   = 5
)

var errBlock = errors.New("taosAdapter sent a block of rows that is malformed")

// readBlock returns the rows of a block. Their values share memory with it.
func readBlock(block []byte, columns []Column) ([][]connector.Value, error) {
	lengthsAt := blockHeaderSize + blockTypeSize*len(columns)
	if len(columns) == 0 || len(block) < lengthsAt+4*len(columns) {
		return nil, errBlock
	}
	count := int(binary.LittleEndian.Uint32(block[blockRowsAt:]))
	if count > len(block)/len(columns) { // each cell takes at least a byte
		return nil, errBlock
	}
	rows, cells := make([][]connector.Value, count), make([]connector.Value, count*len(columns))
	for i := range rows {
		rows[i] = cells[i*len(columns):][:len(columns)]
	}
	rest := block[lengthsAt+4*len(columns):]
	for c, column := range columns {
		if column.Type.Traits().Name == "" {
			return nil, unreadable(column.Name, column.Type)
		}
		read, indexSize := readVarying, 4*count
		if column.Type.Traits().Width > 0 {
			read, indexSize = readFixed, (count+7)/8
		}
		size := indexSize + int(binary.LittleEndian.Uint32(block[lengthsAt+4*c:]))
		if size > len(rest) {
			return nil, errBlock
		}
		for i, row := range rows {
			var ok bool
			if row[c], ok = read(column.Type, rest[:indexSize], rest[indexSize:size], i); !ok {
				return nil, errBlock
			}
		}
		rest = rest[size:]
	}
	return rows, nil
}

func readFixed(t Type, nulls, data []byte, row int) (v connector.Value, ok bool) {
	width, kind := t.Traits().Width, t.Traits().Kind
	if nulls[row/8]&(0x80>>(row%8)) != 0 {
		return v, true
	}
	if len(data) < (row+1)*width {
		return v, false
	}
	var padded [8]byte
	copy(padded[:], data[row*width:][:width])
	bits := binary.LittleEndian.Uint64(padded[:])
	switch t {
	case Bool:
		return connector.Bool(bits != 0), true
	case Float:
		return connector.Float32(math.Float32frombits(uint32(bits))), true
	case Double:
		return connector.Float64(math.Float64frombits(bits)), true
	case UnsignedBigInt:
		return unsigned(bits), true
	case UnsignedTinyInt, UnsignedSmallInt, UnsignedInt:
		return connector.Int(kind, int64(bits)), true
	default:
		spare := 64 - 8*width
		return connector.Int(kind, int64(bits)<<spare>>spare), true
	}
}

func readVarying(t Type, offsets, data []byte, row int) (v connector.Value, ok bool) {
	at := int(int32(binary.LittleEndian.Uint32(offsets[4*row:])))
	if at < 0 {
		return v, true
	}
	if len(data) < at+2 {
		return v, false
	}
	end := at + 2 + int(binary.LittleEndian.Uint16(data[at:]))
	if len(data) < end {
		return v, false
	}
	content := data[at+2 : end]
	switch {
	case t.Traits().Kind == connector.KindBytes:
		return connector.Bytes(content), true
	case t == NChar: // UTF-32
		text := make([]byte, 0, len(content)/4)
		for ; len(content) >= 4; content = content[4:] {
			text = utf8.AppendRune(text, rune(binary.LittleEndian.Uint32(content)))
		}
		return connector.Text(text), true
	default:
		return connector.Text(content), true
	}
}
