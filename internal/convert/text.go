package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	vector "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/literal"
)

type stringConverter struct {
	charset      encoding.Encoding
	charsetKey   string
	role         connector.Role
	text, binary *connector.Schema
}

func newString(s *connector.Settings, role connector.Role) connector.Converter {
	const key = "converter.encoding"
	return &stringConverter{
		charset:    connector.Parse(s, key, "UTF-8", "The character set of the text in Kafka.", parseCharset),
		charsetKey: s.Key(key),
		role:       role,
		text:       connector.NewSchema(connector.KindString, true),
		binary:     connector.NewSchema(connector.KindBytes, true),
	}
}

// parseCharset takes IANA's names, and Java's own for the usual sets.
func parseCharset(name string) (encoding.Encoding, error) {
	javaNames := strings.NewReplacer("UTF8", "UTF-8", "UTF_", "UTF-", "ISO8859_", "ISO-8859-", "CP125", "windows-125", "SJIS", "Shift_JIS")
	if strings.EqualFold(name, "ASCII") {
		name = "US-ASCII"
	}
	charset, err := ianaindex.IANA.Encoding(javaNames.Replace(strings.ToUpper(name)))
	if err != nil || charset == nil {
		return nil, errors.New("use the IANA name of a character set, such as UTF-8, ISO-8859-1 or UTF-16")
	}
	return charset, nil
}

func (c *stringConverter) Decode(_ context.Context, _ *connector.Arena, _ string, raw []byte) (connector.Data, error) {
	if raw == nil {
		return connector.Data{Schema: c.text}, nil
	}
	if text, ok := c.toUTF8(raw); ok {
		return connector.Data{Value: connector.Text(text), Schema: c.text}, nil
	}
	// Binary keys and headers are often left to this converter because nothing
	// reads them. As bytes they neither stop the task nor collide.
	if c.role != connector.RoleValue {
		return connector.Data{Value: connector.Bytes(raw), Schema: c.binary}, nil
	}
	return connector.Data{}, fmt.Errorf("the value is not text in %v; set %s to its character set, or use ByteArrayConverter", c.charset, c.charsetKey)
}

func (c *stringConverter) toUTF8(raw []byte) (text []byte, ok bool) {
	if c.charset == unicode.UTF8 {
		return raw, vector.Valid(raw)
	}
	text, err := c.charset.NewDecoder().Bytes(raw)
	if err != nil || !bytes.ContainsRune(text, utf8.RuneError) {
		return text, err == nil
	}
	// Decoders put U+FFFD in place of bad input, but it may also have been there.
	again, err := c.charset.NewEncoder().Bytes(text)
	return text, err == nil && bytes.Equal(again, raw)
}

func (c *stringConverter) Encode(_ context.Context, arena *connector.Arena, _ string, data connector.Data) ([]byte, error) {
	if data.IsNull() {
		return nil, nil
	}
	text := data.Bytes()
	if data.Schema != nil && data.Schema.PrintsAsJSON && data.Kind() != connector.KindString {
		text = arena.Keep(jsonvalue.Append(arena.Buffer(), data.Value))
	} else if data.Kind() != connector.KindString {
		text = arena.Keep(java.AppendText(arena.Buffer(), data.Value))
	}
	if c.charset != unicode.UTF8 && len(text) > 0 {
		var err error
		if text, err = c.charset.NewEncoder().Bytes(text); err != nil {
			return nil, fmt.Errorf("the %s has a character that %v lacks; set %s=UTF-8", c.role, c.charset, c.charsetKey)
		}
	}
	return present(arena, text), nil
}

type simpleHeader struct{ parser literal.Parser }

func (c *simpleHeader) Decode(_ context.Context, arena *connector.Arena, _ string, raw []byte) (connector.Data, error) {
	if raw == nil {
		return connector.Data{}, nil
	}
	return c.parser.Parse(arena, raw), nil
}

func (c *simpleHeader) Encode(_ context.Context, arena *connector.Arena, _ string, data connector.Data) ([]byte, error) {
	if data.IsNull() {
		return nil, nil
	}
	return arena.Keep(literal.Append(arena.Buffer(), data)), nil
}
