package jsonschema

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
)

func compileValidator(text string, references map[string]string) (*validator.Schema, error) {
	self := &url.URL{Scheme: "registry", Path: "/(schema)"}
	compiler := validator.NewCompiler()
	compiler.DefaultDraft(validator.Draft7)
	compiler.UseLoader(validator.SchemeURLLoader{}) // the default one would read the node's files
	add := func(name, text string) error {
		at, err := self.Parse(name)
		if err != nil {
			return err
		}
		document, err := validator.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			return err
		}
		return compiler.AddResource(at.String(), document)
	}
	for name, text := range references {
		if err := add(name, text); err != nil {
			return nil, err
		}
	}
	if err := add("", text); err != nil {
		return nil, err
	}
	return compiler.Compile(self.String())
}

// validate names the place and the keyword of a violation. The library's own
// message would quote the record.
func (s *Schema) validate(text []byte) error {
	if s.validator == nil {
		return nil
	}
	document, err := validator.UnmarshalJSON(bytes.NewReader(text))
	if err == nil {
		err = s.validator.Validate(document)
	}
	violation, ok := errors.AsType[*validator.ValidationError](err)
	if !ok {
		return err
	}
	for len(violation.Causes) > 0 {
		violation = violation.Causes[len(violation.Causes)-1]
	}
	return fmt.Errorf("the value at %.200q breaks the schema's %q, and json.fail.invalid.schema is true",
		"/"+strings.Join(violation.InstanceLocation, "/"), strings.Join(violation.ErrorKind.KeywordPath(), "/"))
}
