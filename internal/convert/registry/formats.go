// Package registry holds the converters whose schemas live in a Schema Registry:
// Avro, Protobuf and JSON Schema, under Confluent's class names and keys.
package registry

import (
	"context"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/avro"
	"github.com/millrace/millrace/internal/convert/registry/jsonschema"
	"github.com/millrace/millrace/internal/convert/registry/protobuf"
)

var classes = map[sr.SchemaType]string{
	sr.TypeAvro:     "io.confluent.connect.avro.AvroConverter",
	sr.TypeProtobuf: "io.confluent.connect.protobuf.ProtobufConverter",
	sr.TypeJSON:     "io.confluent.connect.json.JsonSchemaConverter",
}

// Plugins returns the three converters.
func Plugins() []connector.Plugin {
	plugin := func(of sr.SchemaType, name string, read func(*connector.Settings) format) connector.Plugin {
		return connector.Plugin{
			Class:   classes[of],
			Summary: "Reads and writes " + name + ", with its schemas in a Schema Registry.",
			Converter: func(s *connector.Settings, role connector.Role) connector.Converter {
				return &converter{schemaType: of, client: readClient(s), policy: readPolicy(s, role), format: read(s)}
			},
		}
	}
	return []connector.Plugin{
		plugin(sr.TypeAvro, "Avro", readAvro),
		plugin(sr.TypeProtobuf, "Protobuf", readProtobuf),
		plugin(sr.TypeJSON, "JSON", readJSON),
	}
}

// format is what sets one converter apart from the others.
type format struct {
	// describe returns the text and the record name of a Connect schema.
	describe func(*connector.Schema) (text, name string, err error)
	parse    func(context.Context, document) (codec, error)
}

// codec reads and writes what follows the schema's id in a record.
type codec interface {
	Decode(arena *connector.Arena, body []byte) (connector.Data, error)
	Append(dst []byte, data connector.Data) ([]byte, error)
}

// document is a schema's text with all that it refers to.
type document struct {
	text    string
	named   map[string]string
	ordered []string // each after those that it refers to
}

// readCommon declares the keys of all three formats.
func readCommon(s *connector.Settings) (keepNulls bool) {
	s.Unsupported("generalized.sum.type.support", "false", "unions and enums keep the names of their own format")
	return s.Bool("ignore.default.for.nullables", false, "Writes a null as null though its field has a default.")
}

func readScrub(s *connector.Settings) bool {
	return s.Bool("scrub.invalid.names", false, "Rewrites names that the format does not allow, instead of refusing the record.")
}

func refuseSingletonUnions(s *connector.Settings) {
	s.Unsupported("flatten.singleton.unions", "true", "a union of one type always reads as that type")
}

func readAvro(s *connector.Settings) format {
	options := avro.Options{
		KeepNulls:    readCommon(s),
		Scrub:        readScrub(s),
		Enhanced:     s.Bool("enhanced.avro.schema.support", false, "Writes enums as enums, and names a union's members with their namespace."),
		NoMetadata:   !s.Bool("connect.meta.data", true, "Keeps Connect's names, docs and parameters in connect.* properties."),
		OptionalKeys: s.Bool("allow.optional.map.keys", false, "Writes a map whose string keys are optional as an Avro map.", connector.Rare()),
	}
	refuseSingletonUnions(s)
	s.Unsupported("discard.type.doc.default", "false", "docs and defaults are always kept")
	return format{
		describe: func(schema *connector.Schema) (string, string, error) { return avro.Describe(schema, options) },
		parse:    func(_ context.Context, d document) (codec, error) { return avro.Parse(d.text, options, d.ordered...) },
	}
}

func readProtobuf(s *connector.Settings) format {
	rare := connector.Rare()
	options := protobuf.Options{
		KeepNulls:     readCommon(s),
		Scrub:         readScrub(s),
		FullNames:     s.Bool("enhanced.protobuf.schema.support", false, "Names Connect schemas with their package."),
		Optionals:     s.Bool("optional.for.nullables", false, "Maps optional fields to Protobuf's optional, so that a null stays null."),
		Wrappers:      s.Bool("wrapper.for.nullables", false, "Maps optional fields to wrapper messages such as StringValue."),
		IntEnums:      s.Bool("int.for.enums", false, "Reads an enum as its number.", rare),
		ExactUint64:   s.Bool("decimal.for.uint64", false, "Reads uint64 and fixed64 as decimals of scale 0. As int64, a number from 2^63 up is a bad record."),
		KeepWrapper:   !s.Bool("wrapper.for.raw.primitives", true, "Reads a record that is a wrapper message as the value in it.", rare),
		FlattenOneofs: s.Bool("flatten.unions", false, "Reads the fields of a oneof as fields of its message.", rare),
		BareOneofs:    !s.Bool("generate.index.for.unions", true, "Names a oneof's field with its index, as in payment_0.", rare),
		Proto2Zeros:   !s.Bool("optional.for.proto2", true, "Reads an absent proto2 field as null, not as its default.", rare),
	}
	s.Unsupported("generate.struct.for.nulls", "false", "an absent message always reads as null")
	return format{
		describe: func(schema *connector.Schema) (string, string, error) { return protobuf.Describe(schema, options) },
		parse: func(ctx context.Context, d document) (codec, error) {
			return protobuf.Parse(ctx, d.text, options, d.named)
		},
	}
}

func readJSON(s *connector.Settings) format {
	options := jsonschema.Options{
		KeepNulls:       readCommon(s),
		NumericDecimals: s.OneOf("decimal.format", "BASE64", "How decimals are written.", []string{"BASE64", "NUMERIC"}) == "NUMERIC",
		Closed:          !s.Bool("object.additional.properties", true, "Registers objects that allow other properties than their own."),
		Optionals:       s.Bool("use.optional.for.nonrequired", false, "Reads a property that is not required as an optional field."),
		Validate:        s.Bool("json.fail.invalid.schema", false, "Checks each record against all of the schema, not just its types."),
		DropUndeclared: !s.Bool("preserve.additional.properties", true,
			"Reads a record that has undeclared properties whole, with no schema. False drops them, as Java does."),
	}
	refuseSingletonUnions(s)
	return format{
		describe: func(schema *connector.Schema) (string, string, error) { return jsonschema.Describe(schema, options) },
		parse:    func(_ context.Context, d document) (codec, error) { return jsonschema.Parse(d.text, options, d.named) },
	}
}
