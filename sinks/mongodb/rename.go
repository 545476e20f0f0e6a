package mongodb

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/mongodb"
)

// renamer returns the new name of the field at path, which starts with "key."
// or "value." and ends in name.
type renamer func(path, name string) (string, error)

func readRenamers(s *connector.Settings) (byMapping, byRegExp renamer) {
	return connector.Parse(s, "field.renamer.mapping", "[]",
			`For RenameByMapping: [{"oldName": "value.a.b", "newName": "c"}].`, parseMapping),
		connector.Parse(s, "field.renamer.regexp", "[]",
			`For RenameByRegExp: [{"regexp": "value[.].*", "pattern": "-", "replace": "_"}]. Where a path matches regexp, pattern is replaced in the name.`,
			parseRegExps)
}

func parseMapping(text string) (renamer, error) {
	entries, err := mongodb.ParseDocuments(text)
	names := map[string]string{}
	for _, entry := range entries {
		from, to := mongodb.Text(mongodb.Get(entry, "oldName")), mongodb.Text(mongodb.Get(entry, "newName"))
		if from == "" || to == "" {
			return nil, errors.New("give each entry an oldName and a newName")
		}
		names[from] = to
	}
	return func(path, name string) (string, error) {
		if renamed, ok := names[path]; ok {
			return renamed, nil
		}
		return name, nil
	}, err
}

type regExpRule struct {
	paths       *java.Regex
	replacement *java.Replacement
}

func parseRegExps(text string) (renamer, error) {
	entries, err := mongodb.ParseDocuments(text)
	if err != nil {
		return nil, err
	}
	rules := make([]regExpRule, len(entries))
	for i, entry := range entries {
		if rules[i], err = parseRegExpRule(entry); err != nil {
			return nil, err
		}
	}
	return func(path, name string) (string, error) {
		for _, rule := range rules {
			matches, err := rule.paths.Matches(path)
			if matches {
				name, err = rule.replacement.ReplaceAll(name)
			}
			if err != nil {
				return "", err
			}
		}
		return name, nil
	}, nil
}

func parseRegExpRule(entry mongodb.Value) (rule regExpRule, err error) {
	paths, hasPaths := mongodb.Get(entry, "regexp").StringValueOK()
	part, hasPart := mongodb.Get(entry, "pattern").StringValueOK()
	template, hasTemplate := mongodb.Get(entry, "replace").StringValueOK()
	if !hasPaths || !hasPart || !hasTemplate {
		return rule, errors.New("give each entry a regexp, a pattern and a replace")
	}
	if rule.paths, err = java.CompileRegex(paths); err != nil {
		return rule, err
	}
	pattern, err := java.CompileRegex(part)
	if err != nil {
		return rule, err
	}
	rule.replacement, err = pattern.Replacement(template)
	return rule, err
}

func (r renamer) processor(inKey bool) processor {
	return func(m *message) (err error) {
		// A key that cannot be read is an error only for what goes on to use it.
		fields, _ := m.side(inKey)
		*fields, err = r.apply(m, *fields, sideName(inKey))
		return err
	}
}

// apply moves renamed fields to the end, as Java does. Where two fields would
// share a name Java drops one; here the record is refused.
func (r renamer) apply(m *message, fields mongodb.Fields, parent string) (mongodb.Fields, error) {
	kept := fields[:0]
	var moved mongodb.Fields
	for _, field := range fields {
		name, err := r(parent+"."+field.Name, field.Name)
		if err != nil {
			return nil, err
		}
		if mongodb.IsDocument(field.Value) {
			inner, err := r.apply(m, open(field.Value), parent+"."+name)
			if err != nil {
				return nil, err
			}
			field.Value = m.seal(inner)
		}
		if name == field.Name {
			kept = append(kept, field)
		} else {
			moved = append(moved, mongodb.Field{Name: name, Value: field.Value})
		}
	}
	if moved == nil {
		return kept, nil
	}
	taken := make(map[string]bool, len(fields))
	for _, field := range kept {
		taken[field.Name] = true
	}
	for _, field := range moved {
		if taken[field.Name] || strings.ContainsRune(field.Name, 0) {
			return nil, fmt.Errorf("field.renamer cannot rename a field of %s to %.100q: the name is taken or holds a NUL", parent, field.Name)
		}
		taken[field.Name] = true
	}
	return append(kept, moved...), nil
}
