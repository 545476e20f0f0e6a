package jsonschema

import (
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// The ranks of a branch for a value. Each matching property adds one.
const (
	unfit = iota
	convertible
	exact
)

// branch returns the place and rank of the branch of a union that suits v best,
// or -1. It looks no deeper than v's own members. In a parsed value, bytes are
// the text of a number.
func (n *node) branch(v connector.Value, parsed bool) (best, bestRank int) {
	best = -1
	for i, p := range n.properties {
		if rank := p.rank(v, parsed); rank > bestRank {
			best, bestRank = i, rank
		}
	}
	return best, bestRank
}

func (n *node) rank(v connector.Value, parsed bool) int {
	switch kind := v.Kind(); {
	case n.form == union:
		_, rank := n.branch(v, parsed)
		return rank
	case n.form == scalar && n.allows(v):
		return n.scalarRank(v, parsed)
	case n.form == object && kind.HasFields():
		return n.objectRank(v)
	case n.form == array && kind == connector.KindArray, n.form == dictionary && kind.HasFields():
		return exact
	case n.form == anything, n.form == entries && (kind == connector.KindArray || !parsed && fit.IsMap(v)):
		return convertible
	}
	return unfit
}

// allows reports whether a string is among the node's choices, if it has any.
func (n *node) allows(v connector.Value) bool {
	return n.choices == nil || v.Kind() != connector.KindString || slices.ContainsFunc(n.choices, v.Equal)
}

func (n *node) scalarRank(v connector.Value, parsed bool) int {
	kind, want := v.Kind(), n.typed.Kind
	if parsed && kind == connector.KindBytes {
		kind = connector.KindFloat64
	}
	_, notInt := fit.Int(v, connector.KindInt64)
	switch {
	case kind == want:
		return exact
	case want.Physical().IsInt() && notInt == nil && fit.InRange(v.Int(), want) == nil,
		(kind.IsInt() || kind.IsFloat()) && (want.IsFloat() || want == connector.KindDecimal && n.numeric),
		parsed && kind == connector.KindString && want.Physical() == connector.KindBytes && !n.numeric:
		return convertible
	}
	return unfit
}

func (n *node) objectRank(v connector.Value) int {
	rank, required := exact, 0
	for i, member := range v.Fields() {
		at, declared := n.layout.Find(member.Name, i)
		switch {
		case declared && n.properties[at].allows(member.Value):
			if rank++; n.properties[at].required {
				required++
			}
		case declared, n.closed:
			return unfit
		}
	}
	if required < n.required {
		return unfit
	}
	return rank
}
