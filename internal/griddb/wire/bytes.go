package wire

import "encoding/binary"

// Writer builds a message.
type Writer struct{ Bytes []byte }

// Raw appends bytes with no length.
func (w *Writer) Raw(b []byte) { w.Bytes = append(w.Bytes, b...) }

// Byte appends a byte.
func (w *Writer) Byte(b byte) { w.Bytes = append(w.Bytes, b) }

// Bool appends 1 or 0.
func (w *Writer) Bool(b bool) {
	if b {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Int16 appends two bytes.
func (w *Writer) Int16(n int16) { w.Bytes = binary.LittleEndian.AppendUint16(w.Bytes, uint16(n)) }

// Int32 appends four bytes.
func (w *Writer) Int32(n int32) { w.Bytes = binary.LittleEndian.AppendUint32(w.Bytes, uint32(n)) }

// Int64 appends eight bytes.
func (w *Writer) Int64(n int64) { w.Bytes = binary.LittleEndian.AppendUint64(w.Bytes, uint64(n)) }

// Text appends a string.
func (w *Writer) Text(s string) {
	w.Int32(int32(len(s)))
	w.Bytes = append(w.Bytes, s...)
}

// Block appends what content writes, after its length.
func (w *Writer) Block(content func()) {
	w.Int32(0)
	start := len(w.Bytes)
	content()
	binary.LittleEndian.PutUint32(w.Bytes[start-4:], uint32(len(w.Bytes)-start))
}

// Statement appends the id that pairs a request of the given type with its reply.
func (w *Writer) Statement(message Message, id int64) {
	if message == Connect {
		w.Int32(int32(id))
	} else {
		w.Int64(id)
	}
}

// varSize appends a length whose lowest bits tell its own width.
func (w *Writer) varSize(n int) {
	if n < 128 {
		w.Byte(byte(n<<1 | 1))
	} else {
		w.Int32(int32(n << 2))
	}
}

// Reader takes a message apart. After a read past the end, every read gives zero and Err says so.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader of b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Err returns [ErrMalformed] if a read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

func (r *Reader) fail() { r.rest, r.failed = nil, true }

// Raw returns the next n bytes, which share the message's memory.
func (r *Reader) Raw(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *Reader) number(width int) uint64 {
	var padded [8]byte
	copy(padded[:], r.Raw(width))
	return binary.LittleEndian.Uint64(padded[:])
}

// Byte reads a byte.
func (r *Reader) Byte() byte { return byte(r.number(1)) }

// Bool reads a byte that is 1 or 0.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Int16 reads two bytes.
func (r *Reader) Int16() int16 { return int16(r.number(2)) }

// Int32 reads four bytes.
func (r *Reader) Int32() int32 { return int32(r.number(4)) }

// Int64 reads eight bytes.
func (r *Reader) Int64() int64 { return int64(r.number(8)) }

// Block reads a block.
func (r *Reader) Block() []byte { return r.Raw(int(r.Int32())) }

// Text reads a string.
func (r *Reader) Text() string { return string(r.Block()) }

// Count reads a number of items, and fails unless there is room for them at the given least size.
func (r *Reader) Count(itemSize int) int {
	n := int(r.Int32())
	if n < 0 || n > len(r.rest)/itemSize {
		r.fail()
		return 0
	}
	return n
}

// Statement reads what [Writer.Statement] wrote.
func (r *Reader) Statement(message Message) int64 {
	if message == Connect {
		return int64(r.Int32())
	}
	return r.Int64()
}

func (r *Reader) varSize() int {
	switch {
	case len(r.rest) == 0 || r.rest[0]&1 == 1:
		return int(r.number(1) >> 1)
	case r.rest[0]&3 == 0:
		return int(r.number(4) >> 2)
	default:
		return int(r.number(8) >> 8)
	}
}
