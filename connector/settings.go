package connector

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Settings is a config that is being read. Each call such as [Settings.Int]
// both declares a key and returns its value, so a setting is written down in
// one place:
//
//	size := s.Int("batch.size", 2000, "The most lines read at a time.", connector.AtLeast(1))
//
// A wrong value is noted as a [Problem] and reads as the default, so that one
// pass finds every mistake.
type Settings struct {
	*reading
	prefix string
	group  string
}

// reading is what all views of one config share.
type reading struct {
	values      map[string]string
	files       Files
	read        map[string]bool
	definitions []Definition
	problems    []Problem
	warnings    []Problem
}

// NewSettings starts to read values. Paths in them are confined to files.
func NewSettings(values map[string]string, files Files) *Settings {
	return &Settings{reading: &reading{values: values, files: files, read: map[string]bool{}}}
}

// Within returns a view of the keys that start with prefix, without it.
func (s *Settings) Within(prefix string) *Settings {
	return &Settings{s.reading, s.prefix + prefix, s.group}
}

// Group returns a view whose keys are listed under the given heading.
func (s *Settings) Group(heading string) *Settings {
	return &Settings{s.reading, s.prefix, heading}
}

// Key returns the full name of a key of this view, for use in messages.
func (s *Settings) Key(key string) string { return s.prefix + key }

// Files returns the allow-list, for paths that are only part of a value.
func (s *Settings) Files() Files { return s.files }

// Has reports whether the user gave the key, even with a blank value.
func (s *Settings) Has(key string) bool {
	_, ok := s.values[s.Key(key)]
	return ok
}

// Given returns every key of this view with its value as given.
func (s *Settings) Given() map[string]string {
	given := map[string]string{}
	for full, value := range s.values {
		if key, ok := strings.CutPrefix(full, s.prefix); ok {
			given[key] = value
		}
	}
	return given
}

// Rest is [Settings.Given], and counts the keys as read. It is for families of
// keys that cannot be declared one by one.
func (s *Settings) Rest() map[string]string {
	rest := s.Given()
	for key := range rest {
		s.read[s.Key(key)] = true
	}
	return rest
}

// Overlay calls read with settings in which the keys under prefix stand in for
// the plain ones, as in per-topic overrides. Only what read finds wrong with
// those keys, or finds wrong for the first time, is reported.
func (s *Settings) Overlay(prefix string, read func(*Settings)) {
	overlay := NewSettings(maps.Clone(s.values), s.files).Within(s.prefix)
	overrides := s.Within(prefix).Rest()
	for key, value := range overrides {
		overlay.values[s.Key(key)] = value
	}
	read(overlay)
	for key := range overrides {
		s.read[s.Key(prefix+key)] = overlay.read[s.Key(key)]
	}
	for _, problem := range overlay.problems {
		key := strings.TrimPrefix(problem.Key, s.prefix)
		if _, overridden := overrides[key]; overridden || !slices.Contains(s.problems, problem) {
			s.Fail(prefix+key, "%s", problem.Message)
		}
	}
}

// Fail notes that the config is invalid because of key.
func (s *Settings) Fail(key, format string, args ...any) {
	s.problems = appendNew(s.problems, Problem{s.Key(key), fmt.Sprintf(format, args...)})
}

// Warn notes something about key that does not stop the config from running.
func (s *Settings) Warn(key, format string, args ...any) {
	s.warnings = appendNew(s.warnings, Problem{s.Key(key), fmt.Sprintf(format, args...)})
}

func appendNew(problems []Problem, problem Problem) []Problem {
	if slices.Contains(problems, problem) {
		return problems
	}
	return append(problems, problem)
}

// Definitions returns the keys declared so far, in order and with full names.
func (s *Settings) Definitions() []Definition { return s.definitions }

// Problems returns what makes the config invalid.
func (s *Settings) Problems() []Problem { return s.problems }

// Warnings returns what [Settings.Warn] noted.
func (s *Settings) Warnings() []Problem { return s.warnings }

// Unread returns, sorted, the keys that the user gave and nothing asked for.
func (s *Settings) Unread() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), func(key string) bool { return s.read[key] })
}

// declare records a key and returns its value as given. The first declaration
// of a key stands, so a connector may read one of the framework's own.
func (s *Settings) declare(key string, base Definition, options []Option) (declaration, string) {
	d := declaration{Definition: base}
	d.Key, d.Group, d.Importance = s.Key(key), s.group, "MEDIUM"
	for _, option := range options {
		option(&d)
	}
	if !s.read[d.Key] || !slices.ContainsFunc(s.definitions, func(seen Definition) bool { return seen.Key == d.Key }) {
		s.definitions = append(s.definitions, d.Definition)
	}
	s.read[d.Key] = true
	value := s.values[d.Key]
	if d.Required && strings.TrimSpace(value) == "" {
		s.Fail(key, "is required. %s", d.Doc)
	}
	return d, value
}
