// Package protobuf maps Protobuf schemas to Connect schemas and back, as
// Confluent's converter does, and reads and writes their messages.
package protobuf

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// Options are the converter's settings that bear on the mapping.
type Options struct {
	FullNames     bool // Connect schemas are named with their package
	Scrub         bool // names that Protobuf does not allow are rewritten
	KeepNulls     bool // a null is left out though its schema has a default
	IntEnums      bool // an enum reads as its number
	ExactUint64   bool // uint64 and fixed64 read as decimals, which hold their whole range
	Optionals     bool // optional Connect fields are optional Protobuf fields
	Wrappers      bool // optional Connect fields are wrapper messages
	KeepWrapper   bool // a record that is just a wrapper reads as a struct
	FlattenOneofs bool // the fields of a oneof belong to its message's struct
	BareOneofs    bool // a oneof's field is not named with its index
	Proto2Zeros   bool // an absent proto2 field reads as its default
}

// Schema is a parsed .proto file. It is for one goroutine at a time.
type Schema struct {
	options  Options
	file     protoreflect.FileDescriptor
	messages map[protoreflect.FullName]*message
	roots    map[protoreflect.FullName]*root
	writing  connector.Cache[*connector.Schema, *root]
	latest   *root // the one that the last record was read with
	matcher  fit.Matcher
	cells    []cell // the decoder's stack
}

// Parse reads a schema. Imports holds the text of each file that it refers to.
func Parse(ctx context.Context, text string, options Options, imports map[string]string) (*Schema, error) {
	const self = "(schema)"
	resolver := protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		source, ok := imports[path]
		if path == self {
			source = text
		} else if !ok {
			if source, ok = knownFile(path); !ok {
				return protocompile.SearchResult{}, fmt.Errorf("the import %q is not among the schema's references", path)
			}
		}
		parsed, err := parseFile(path, source)
		return protocompile.SearchResult{ParseResult: parsed}, err
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver), MaxParallelism: 1}
	files, err := compiler.Compile(ctx, self)
	if err != nil {
		return nil, err
	}
	if files[0].Messages().Len() == 0 {
		return nil, errors.New("it defines no message")
	}
	return &Schema{
		options: options, file: files[0],
		messages: map[protoreflect.FullName]*message{}, roots: map[protoreflect.FullName]*root{},
		matcher: fit.Matcher{KeepNulls: options.KeepNulls, Scrub: options.Scrub},
	}, nil
}

// parseFile drops the defaults of a proto3 file, which the language forbids but
// registries accept. They have no effect on the wire.
func parseFile(path, source string) (parser.Result, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(source), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err == nil && parsed.FileDescriptorProto().GetSyntax() == "proto3" {
		dropDefaults(parsed.FileDescriptorProto().GetMessageType())
	}
	return parsed, err
}

func dropDefaults(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		dropDefaults(m.GetNestedType())
		for _, f := range m.GetField() {
			if options := f.GetOptions(); options != nil {
				options.UninterpretedOption = slices.DeleteFunc(options.UninterpretedOption, func(o *descriptorpb.UninterpretedOption) bool {
					return o.GetName()[0].GetNamePart() == "default"
				})
			}
		}
	}
}

// parameters returns the params of a field's confluent.field_meta option.
func parameters(fd protoreflect.FieldDescriptor) map[string]string {
	found := map[string]string{}
	fd.Options().ProtoReflect().Range(func(option protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if option.FullName() != "confluent.field_meta" || option.Message() == nil || option.IsList() {
			return true
		}
		if params := option.Message().Fields().ByName("params"); params != nil && params.IsMap() {
			v.Message().Get(params).Map().Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
				found[key.String()] = value.String()
				return true
			})
		}
		return false
	})
	return found
}
