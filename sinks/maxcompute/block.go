package maxcompute

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers that end a row and a block.
const (
	fieldRowEnd   = 33553408
	fieldCount    = 33554430
	fieldChecksum = 33554431
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// block is rows in the tunnel's format: protobuf fields numbered by column, with
// NULLs left out. A row ends in a checksum of its column numbers and values, as
// little-endian numbers, and a block in the checksum of those.
type block struct {
	bytes    []byte
	count    int
	checksum uint32

	rowStart int
	summed   []byte // what the open row's checksum covers
}

func (b *block) beginRow() { b.rowStart, b.summed = len(b.bytes), b.summed[:0] }
func (b *block) dropRow()  { b.bytes = b.bytes[:b.rowStart] }

func (b *block) endRow() {
	sum := crc32.Checksum(b.summed, castagnoli)
	b.bytes = appendVarint(b.bytes, fieldRowEnd, uint64(sum))
	b.summed = binary.LittleEndian.AppendUint32(b.summed[:0], sum)
	b.checksum = crc32.Update(b.checksum, castagnoli, b.summed)
	b.count++
}

// sealed returns the whole block, and leaves it open to more rows.
func (b *block) sealed() []byte {
	return appendVarint(appendVarint(b.bytes, fieldCount, protowire.EncodeZigZag(int64(b.count))), fieldChecksum, uint64(b.checksum))
}

func (b *block) reset() { b.bytes, b.count, b.checksum = b.bytes[:0], 0, 0 }

// abandon gives up the memory of a request that failed, which net/http may still
// be reading.
func (b *block) abandon() { b.bytes = slices.Clone(b.bytes) }

func appendVarint(dst []byte, field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), n)
}

func (b *block) tag(column protowire.Number, wire protowire.Type) {
	b.bytes = protowire.AppendTag(b.bytes, column, wire)
	b.summed = binary.LittleEndian.AppendUint32(b.summed, uint32(column))
}

func (b *block) putText(column protowire.Number, text []byte) {
	b.tag(column, protowire.BytesType)
	b.bytes, b.summed = protowire.AppendBytes(b.bytes, text), append(b.summed, text...)
}

func (b *block) putInt(column protowire.Number, n int64) {
	b.tag(column, protowire.VarintType)
	b.bytes, b.summed = protowire.AppendVarint(b.bytes, protowire.EncodeZigZag(n)), binary.LittleEndian.AppendUint64(b.summed, uint64(n))
}

func (b *block) putBool(column protowire.Number, truth bool) {
	b.tag(column, protowire.VarintType)
	bit := byte(protowire.EncodeBool(truth))
	b.bytes, b.summed = append(b.bytes, bit), append(b.summed, bit)
}

func (b *block) putDouble(column protowire.Number, bits uint64) {
	b.tag(column, protowire.Fixed64Type)
	b.bytes, b.summed = protowire.AppendFixed64(b.bytes, bits), protowire.AppendFixed64(b.summed, bits)
}

func (b *block) putFloat(column protowire.Number, bits uint32) {
	b.tag(column, protowire.Fixed32Type)
	b.bytes, b.summed = protowire.AppendFixed32(b.bytes, bits), protowire.AppendFixed32(b.summed, bits)
}

// putTimestamp writes two numbers under the tag of bytes, with no length.
func (b *block) putTimestamp(column protowire.Number, seconds int64, nanos int) {
	b.tag(column, protowire.BytesType)
	b.bytes = protowire.AppendVarint(protowire.AppendVarint(b.bytes, protowire.EncodeZigZag(seconds)), protowire.EncodeZigZag(int64(nanos)))
	b.summed = protowire.AppendFixed32(protowire.AppendFixed64(b.summed, uint64(seconds)), uint32(nanos))
}
