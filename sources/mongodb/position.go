package mongodb

import (
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/internal/mongodb"
)

// The keys of an offset, whose values are all strings. Java reads the first
// three: in an offset with copyKey it ignores the rest and copies again.
const (
	tokenKey     = "_id"
	heartbeatKey = "HEARTBEAT"
	copyKey      = "copy"

	copyTokenKey     = "millrace.copy.token"
	copyNamespaceKey = "millrace.copy.ns"
	copyAfterKey     = "millrace.copy.after"
	copyRenamesKey   = "millrace.copy.renames"
)

// position is how far the source has read.
type position struct {
	// token is where the stream resumes, or nil. During a copy it stays at the
	// moment before the copy began, so the stream then brings every later write.
	token []byte

	copying   bool
	namespace mongodb.Namespace // collections before it in order of name are copied
	after     mongodb.Value     // the _id last copied from it, or zero to copy it whole
	// renames is nil until the listed collections are copied. It is then the token
	// up to which renames have been followed, and only namespace, if any, is left.
	renames []byte
}

func toJSON(format mongodb.Format, v mongodb.Value) string { return string(format.Append(nil, v)) }

func (p position) offset() map[string]any {
	token := toJSON(mongodb.Relaxed, mongodb.Embed(p.token))
	if !p.copying {
		return map[string]any{tokenKey: token}
	}
	offset := map[string]any{copyKey: "true", copyTokenKey: token, copyNamespaceKey: p.namespace.String()}
	if p.renames != nil {
		offset[copyRenamesKey] = toJSON(mongodb.Relaxed, mongodb.Embed(p.renames))
	}
	last := mongodb.Value{Type: bsoncore.TypeNull}
	if p.after.Type != 0 {
		last, offset[copyAfterKey] = p.after, toJSON(mongodb.Canonical, p.after)
	}
	offset[tokenKey] = toJSON(mongodb.Relaxed, mongodb.Embed(appendCopyID(nil, last)))
	return offset
}

// parsePosition reads an offset of ours or of Java's. Nil is the zero position.
func parsePosition(offset map[string]any) (p position, err error) {
	if offset == nil {
		return p, nil
	}
	key := tokenKey
	if _, p.copying = offset[copyKey]; p.copying {
		if key = copyTokenKey; offset[key] == nil {
			return p, nil // Java's, which does not say where its copy began
		}
	}
	if p.token, err = parseToken(offset, key); err != nil {
		return p, err
	}
	if offset[copyRenamesKey] != nil {
		if p.renames, err = parseToken(offset, copyRenamesKey); err != nil {
			return p, err
		}
	}
	name, _ := offset[copyNamespaceKey].(string)
	p.namespace.Database, p.namespace.Collection, _ = strings.Cut(name, ".")
	if text, ok := offset[copyAfterKey].(string); ok {
		if p.after, err = mongodb.ParseValue(text); err != nil {
			return p, errors.New("an offset's " + copyAfterKey + " is a string that holds an _id in Extended JSON")
		}
	}
	return p, nil
}

func parseToken(offset map[string]any, key string) ([]byte, error) {
	text, _ := offset[key].(string)
	token, err := mongodb.ParseDocument(text)
	if err != nil || mongodb.Get(token, "_data").Type == 0 {
		return nil, fmt.Errorf(`an offset's %s is a string that holds a resume token, such as "{\"_data\": \"82…\"}"`, key)
	}
	return token.Data, nil
}

// hasPassed reports whether the copy has no more to do with a collection.
func (p position) hasPassed(c collection) bool {
	if p.renames != nil {
		return c.Namespace != p.namespace
	}
	return c.String() < p.namespace.String()
}
