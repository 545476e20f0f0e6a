package mongodb

import (
	"encoding/binary"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// ID is the name of a document's primary key.
const ID = "_id"

// Value is one BSON value. The zero Value stands for one that is missing.
type Value = bsoncore.Value

// Embed returns an encoded document as a value.
func Embed(document []byte) Value { return Value{Type: bsoncore.TypeEmbeddedDocument, Data: document} }

// IsDocument reports whether v is an embedded document.
func IsDocument(v Value) bool { return v.Type == bsoncore.TypeEmbeddedDocument }

// Text returns a string's characters without copying them, or "" if v is not a string.
func Text(v Value) string {
	if v.Type != bsoncore.TypeString {
		return ""
	}
	return view(v.Data[4 : len(v.Data)-1])
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Elements yields the members of a document, or the items of an array. Names
// and values share its memory. A nil document has none.
func Elements(document []byte) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for at := 4; at < len(document)-1; {
			name, value, next := element(document, at)
			if !yield(name, value) {
				return
			}
			at = next
		}
	}
}

func element(document []byte, at int) (name string, value Value, next int) {
	end := at + 1
	for document[end] != 0 {
		end++
	}
	kind, rest := bsoncore.Type(document[at]), document[end+1:]
	var size int
	switch kind {
	case bsoncore.TypeString:
		size = 4 + int(binary.LittleEndian.Uint32(rest))
	case bsoncore.TypeEmbeddedDocument, bsoncore.TypeArray:
		size = int(binary.LittleEndian.Uint32(rest))
	case bsoncore.TypeInt64, bsoncore.TypeDouble, bsoncore.TypeDateTime, bsoncore.TypeTimestamp:
		size = 8
	case bsoncore.TypeInt32:
		size = 4
	default:
		other, _, _ := bsoncore.ReadValue(rest, kind)
		size = len(other.Data)
	}
	return view(document[at+1 : end]), Value{Type: kind, Data: rest[:size:size]}, end + 1 + size
}

// Get returns the member of a document, or the zero Value if there is no such
// member or v is not a document.
func Get(v Value, name string) Value {
	if IsDocument(v) {
		for member, value := range Elements(v.Data) {
			if member == name {
				return value
			}
		}
	}
	return Value{}
}

// Lookup is [Get] for a dotted path. A name that itself holds dots comes first.
func Lookup(v Value, path string) Value {
	for {
		found := Get(v, path)
		head, tail, dotted := strings.Cut(path, ".")
		if found.Type != 0 || !dotted {
			return found
		}
		v, path = Get(v, head), tail
	}
}

// Field is a member of a document.
type Field struct {
	Name  string
	Value Value
}

// Fields is a document opened one level deep, so that members can be added,
// dropped and reordered without copying their values.
type Fields []Field

// Open appends the members of a document.
func (f Fields) Open(document []byte) Fields {
	for name, value := range Elements(document) {
		f = append(f, Field{name, value})
	}
	return f
}

func (f Fields) index(name string) int {
	for i := range f {
		if f[i].Name == name {
			return i
		}
	}
	return -1
}

// Get returns the named member, or the zero Value.
func (f Fields) Get(name string) Value {
	if i := f.index(name); i >= 0 {
		return f[i].Value
	}
	return Value{}
}

// Set replaces the named member in its place, or adds it at the end.
func (f *Fields) Set(name string, value Value) {
	if i := f.index(name); i >= 0 {
		(*f)[i].Value = value
	} else {
		*f = append(*f, Field{name, value})
	}
}

// Take removes the named member and returns it, or the zero Value.
func (f *Fields) Take(name string) Value {
	i := f.index(name)
	if i < 0 {
		return Value{}
	}
	value := (*f)[i].Value
	*f = slices.Delete(*f, i, i+1)
	return value
}

// Append appends the encoded document.
func (f Fields) Append(dst []byte) []byte {
	dst, start := Begin(dst)
	for i := range f {
		dst = AppendField(dst, f[i].Name, f[i].Value)
	}
	return End(dst, start)
}

// Begin starts a document or an array, which [End] completes.
func Begin(dst []byte) (_ []byte, start int) { return append(dst, 0, 0, 0, 0), len(dst) }

// End completes what [Begin] started.
func End(dst []byte, start int) []byte {
	dst = append(dst, 0)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// AppendName appends what precedes a member's value. The name holds no NUL.
func AppendName(dst []byte, kind bsoncore.Type, name string) []byte {
	return append(append(append(dst, byte(kind)), name...), 0)
}

// AppendIndex appends what precedes an item of an array.
func AppendIndex(dst []byte, kind bsoncore.Type, i int) []byte {
	return append(strconv.AppendInt(append(dst, byte(kind)), int64(i), 10), 0)
}

// AppendField appends a member of a document.
func AppendField(dst []byte, name string, value Value) []byte {
	return append(AppendName(dst, value.Type, name), value.Data...)
}

// AppendString appends the data of a string value.
func AppendString(dst []byte, s string) []byte {
	return append(append(binary.LittleEndian.AppendUint32(dst, uint32(len(s)+1)), s...), 0)
}
