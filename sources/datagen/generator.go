package datagen

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/avro"
	"github.com/millrace/millrace/internal/fit"
)

// dice is what a generator draws on: a record's random numbers and its memory.
type dice struct {
	*rand.Rand
	state rand.PCG
	arena *connector.Arena
}

// generator makes one value of its type.
type generator func(*dice) connector.Value

// largestRecord bounds the values and characters that a schema may ask for in
// one record.
const largestRecord = 4 << 20

// compiler builds the generator of one type.
type compiler struct {
	iteration uint64 // where counters start
	copies    int    // how often one record may hold the type
	size      *int   // of the largest record, so far
}

// compile returns the generator of a type that does not contain itself.
func compile(t *avro.Type, iteration uint64) (generator, error) {
	return compiler{iteration: iteration, copies: 1, size: new(int)}.generator(t)
}

func (c compiler) generator(t *avro.Type) (generator, error) {
	return c.shaped(t, t.Props["arg.properties"])
}

func (c compiler) shaped(t *avro.Type, properties any) (generator, error) {
	args, err := parseArguments(properties)
	if err != nil {
		return nil, err
	}
	if err := c.reserve(1 + t.Size); err != nil {
		return nil, err
	}
	generate, err := c.plain(t, args)
	if err != nil || t.Form != avro.String || args.Prefix+args.Suffix == "" {
		return generate, err
	}
	return func(d *dice) connector.Value {
		middle := generate(d).Text()
		return connector.Text(d.arena.Keep(append(append(append(d.arena.Buffer(), args.Prefix...), middle...), args.Suffix...)))
	}, c.reserve(len(args.Prefix) + len(args.Suffix))
}

func (c compiler) plain(t *avro.Type, args arguments) (generator, error) {
	switch {
	case args.options != nil:
		return options(t, args.options)
	case args.Iteration != nil:
		return args.Iteration.counter(t, c.iteration)
	case t.Kind == connector.KindDecimal:
		return args.Range.decimals(t)
	}
	switch t.Form {
	case avro.Null:
		return oneOf([]connector.Value{{}}), nil
	case avro.Boolean:
		return func(d *dice) connector.Value { return connector.Bool(d.Float64() < args.Odds) }, nil
	case avro.Int:
		return args.Range.integers(t.Kind)
	case avro.Float, avro.Double:
		return args.Range.floats(t.Kind)
	case avro.String:
		return c.strings(args)
	case avro.Bytes:
		return randomBytes(args.length), c.reserve(args.length.most)
	case avro.Fixed:
		return randomBytes(span{t.Size, t.Size}), nil
	case avro.Enum:
		return func(d *dice) connector.Value { return connector.String(t.Symbols[d.IntN(len(t.Symbols))]) }, atLeastOne(t.Symbols)
	case avro.Record:
		return c.record(t)
	case avro.Nullable, avro.Union:
		return c.union(t)
	default:
		return c.collection(t, args)
	}
}

func (c compiler) reserve(n int) error {
	if *c.size += c.copies * n; *c.size > largestRecord {
		return fmt.Errorf("a record could hold more than the limit of %d values and characters; lower its lengths", largestRecord)
	}
	return nil
}

func atLeastOne[T any](choices []T) error {
	if len(choices) == 0 {
		return errors.New("there is nothing to choose from")
	}
	return nil
}

func options(t *avro.Type, literals []any) (generator, error) {
	values := make([]connector.Value, len(literals))
	for i, literal := range literals {
		var err error
		if values[i], err = t.Value(literal); err != nil {
			return nil, fmt.Errorf("options: %w", err)
		}
	}
	return oneOf(values), atLeastOne(values)
}

func oneOf(values []connector.Value) generator {
	return func(d *dice) connector.Value { return values[d.IntN(len(values))] }
}

func randomBytes(length span) generator {
	return func(d *dice) connector.Value {
		raw := d.arena.Bytes(length.draw(d))
		for i := range raw {
			raw[i] = byte(d.Uint32())
		}
		return connector.Bytes(raw)
	}
}

func (c compiler) strings(args arguments) (generator, error) {
	expression := "[a-zA-Z0-9]*"
	if args.Regex != nil {
		expression = *args.Regex
	}
	p, err := compilePattern(expression)
	if err != nil {
		return nil, fmt.Errorf("regex: %w", err)
	}
	length := span{max(args.length.least, p.length.least), min(args.length.most, p.length.most)}
	free := args.Regex != nil && args.Length == nil
	if free {
		length = span{p.length.least, min(p.length.most, p.length.least+longestFreeMatch)}
	}
	if length.least > length.most {
		return nil, errors.New("the regex matches no string of that length")
	}
	return func(d *dice) connector.Value {
		want := length
		if !free {
			want.least = length.draw(d)
		}
		text, _ := p.append(d.arena.Buffer(), d, want)
		return connector.Text(d.arena.Keep(text))
	}, c.reserve(length.most)
}

func (c compiler) record(t *avro.Type) (generator, error) {
	members := make([]generator, len(t.Fields))
	for i, f := range t.Fields {
		var err error
		if members[i], err = c.generator(f.Type); err != nil {
			return nil, fit.In(f.Name, err)
		}
	}
	return func(d *dice) connector.Value {
		fields := d.arena.Fields(len(members))
		for i, generate := range members {
			fields[i].Name, fields[i].Value = t.Fields[i].Name, generate(d)
		}
		return connector.Struct(fields)
	}, nil
}

func (c compiler) union(t *avro.Type) (generator, error) {
	branches := make([]generator, len(t.Branches))
	for i, branch := range t.Branches {
		var err error
		if branches[i], err = c.generator(branch); err != nil {
			return nil, err
		}
	}
	return func(d *dice) connector.Value {
		branch := d.IntN(len(branches))
		v := branches[branch](d)
		if t.Form == avro.Nullable || v.IsNull() {
			return v
		}
		return connector.Struct(t.Member(d.arena, branch, v))
	}, atLeastOne(branches)
}

func (c compiler) collection(t *avro.Type, args arguments) (generator, error) {
	if err := c.reserve(args.length.most); err != nil {
		return nil, err
	}
	c.copies *= args.length.most
	parts := []*avro.Type{t.Elem}
	if t.Form == avro.Entries {
		parts = []*avro.Type{t.Elem.Fields[0].Type, t.Elem.Fields[1].Type}
	}
	var generators []generator // of an item, or of a key and a value
	if t.Form == avro.Map {
		keys, err := c.shaped(&avro.Type{Form: avro.String, Kind: connector.KindString, Name: "string"}, args.keys)
		if err != nil {
			return nil, fmt.Errorf("keys: %w", err)
		}
		generators = append(generators, keys)
	}
	for _, part := range parts {
		generate, err := c.generator(part)
		if err != nil {
			return nil, err
		}
		generators = append(generators, generate)
	}
	return func(d *dice) connector.Value {
		values := d.arena.Values(args.length.draw(d) * len(generators))
		for i := range values {
			values[i] = generators[i%len(generators)](d)
		}
		if t.Form == avro.Array {
			return connector.Array(values)
		}
		return fit.Pairs(d.arena, values)
	}, nil
}
