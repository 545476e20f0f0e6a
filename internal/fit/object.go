package fit

import (
	"slices"

	"github.com/millrace/millrace/connector"
)

// Object is a JSON object of a schema that is being written, in order.
type Object []connector.Field

// Set adds a member.
func (o *Object) Set(name string, v connector.Value) {
	*o = append(*o, connector.Field{Name: name, Value: v})
}

// SetText adds a string, unless it is empty.
func (o *Object) SetText(name, text string) {
	if text != "" {
		o.Set(name, connector.String(text))
	}
}

// SetMetadata adds a schema's version and those of its parameters that are not
// left out, under the names that Avro and JSON Schema share.
func (o *Object) SetMetadata(s *connector.Schema, leaveOut func(connector.Parameter) bool) {
	if s.Version != 0 {
		o.Set("connect.version", connector.Int64(int64(s.Version)))
	}
	var parameters Object
	for _, p := range slices.DeleteFunc(slices.Clone(s.Parameters), leaveOut) {
		parameters.Set(p.Name, connector.String(p.Value))
	}
	if len(parameters) > 0 {
		o.Set("connect.parameters", connector.Map(parameters))
	}
}
