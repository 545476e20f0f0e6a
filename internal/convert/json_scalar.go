package convert

import "github.com/millrace/millrace/connector"

// JSONScalar gives a string, number or boolean that was read with
// [jsonvalue.Reader.NumberText] the type of a schema, as JsonConverter does.
func JSONScalar(arena *connector.Arena, v connector.Value, schema *connector.Schema) (connector.Value, error) {
	t := typer{arena: arena}
	err := t.convert(&v, schema)
	return v, err
}
