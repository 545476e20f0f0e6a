package fit

import (
	"fmt"
	"net/url"
	"strings"
)

// Scrub makes an identifier of name as Confluent's converters do: the name is
// URL-encoded, each other character becomes _ and a leading digit gets an x.
func Scrub(name string) string {
	encoded := strings.NewReplacer("%2A", "_", "~", "%7E").Replace(url.QueryEscape(name))
	if encoded != "" && isDigit(rune(encoded[0])) {
		encoded = "x" + encoded
	}
	return strings.Map(func(r rune) rune {
		if isDigit(r) || r|0x20 >= 'a' && r|0x20 <= 'z' {
			return r
		}
		return '_'
	}, encoded)
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// Identifier returns name as Avro and Protobuf allow it. Unless it may scrub,
// a name that they do not allow is an error.
func Identifier(name string, scrub bool) (string, error) {
	if scrub {
		name = Scrub(name)
	}
	if name == "" || Scrub(name) != name {
		return "", fmt.Errorf("the name %.100q is not allowed in this format; set the converter's scrub.invalid.names=true, or rename it", name)
	}
	return name, nil
}

// SplitName returns the namespace and the last part of a dotted name.
func SplitName(full string) (namespace, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}

// FullName is [Identifier] for each part of a dotted name.
func FullName(name string, scrub bool) (string, error) {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		var err error
		if parts[i], err = Identifier(part, scrub); err != nil {
			return "", err
		}
	}
	return strings.Join(parts, "."), nil
}
