package sqldb

import (
	"context"
	"slices"
	"time"

	"github.com/millrace/millrace/connector"
)

// worthAsking is how many rows a shortcut must serve, to pay for a look at the catalogue.
const worthAsking = 100

// effects is what the catalogue last said of all that a write to a table does.
type effects struct {
	// plain says that no trigger or the like acts on a write.
	plain bool
	// soleKey is the columns of a plain table's only unique index, if it has one.
	soleKey []string
	expires time.Time
}

// uniqueColumn is a row of a [Dialect.Effects] query.
type uniqueColumn struct{ index, column string }

// effectsOn asks the catalogue, unless its last answer still holds. Only an outage is an
// error: a server that cannot answer has no plain tables.
func (s *Session) effectsOn(ctx context.Context, table *Table) (effects, error) {
	if s.Effects == nil || !table.Atomic || time.Now().Before(table.effects.expires) {
		return table.effects, nil
	}
	unique, err := Collect(ctx, s, func(u *uniqueColumn) []any { return []any{&u.index, &u.column} }, s.Effects(s, table.Name))
	switch {
	case err != nil && s.Fault(err) == Outage:
		return effects{}, err
	case err != nil, len(unique) == 0: // To be wrong about this costs only speed.
		table.effects = effects{expires: time.Now().Add(time.Minute)}
	default: // A trigger may be added at any time.
		table.effects = effects{plain: true, soleKey: soleKeyOf(unique), expires: time.Now().Add(time.Second)}
	}
	return table.effects, nil
}

// soleKeyOf returns nil if there are several indexes, or a column has no name.
func soleKeyOf(unique []uniqueColumn) (names []string) {
	for _, u := range unique {
		if u.index != unique[0].index || u.column == "" {
			return nil
		}
		names = append(names, u.column)
	}
	return names
}

// OnlyAdds reports whether a change of so many rows is known to be one statement that is
// stored whole or not at all, and alters no row that is there.
func (s *Session) OnlyAdds(ctx context.Context, shape *Shape, rows int) (bool, error) {
	if shape.Operation != Insert || rows < worthAsking || rows > s.RowsPerStatement(shape) {
		return false, nil
	}
	known, err := s.effectsOn(ctx, shape.Table)
	return known.plain, err
}

// leavesNoTrace reports whether an upsert or update of a row that is there has no
// lasting effect, once another of the same shape and key has followed it.
func (s *Session) leavesNoTrace(ctx context.Context, shape *Shape) (bool, error) {
	known, err := s.effectsOn(ctx, shape.Table)
	beyondKey := func(name string) bool {
		return !slices.ContainsFunc(shape.Keys, func(key *Column) bool { return key.Name == name })
	}
	return len(known.soleKey) > 0 && !slices.ContainsFunc(known.soleKey, beyondKey), err
}

// stringLiteral returns a string as SQL.
func (s *Session) stringLiteral(value string) string {
	return string(s.Literal(nil, Cell{Value: connector.String(value)}, s.Zone))
}
