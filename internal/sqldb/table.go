package sqldb

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
)

// Name is a table's name, unquoted. Its leading parts may be blank.
type Name struct{ Catalog, Schema, Table string }

func (n Name) parts() []string {
	switch {
	case n.Catalog != "":
		return []string{n.Catalog, n.Schema, n.Table}
	case n.Schema != "":
		return []string{n.Schema, n.Table}
	}
	return []string{n.Table}
}

// String joins the parts with dots.
func (n Name) String() string { return strings.Join(n.parts(), ".") }

// Listed is an entry of a database's catalogue.
type Listed struct {
	Name Name
	Type string // as JDBC has it: TABLE, PARTITIONED TABLE, VIEW and so on
}

// Table describes a table or view.
type Table struct {
	Name    Name
	Columns []Column // in the table's order
	// Atomic says that a failed transaction leaves nothing in it.
	Atomic bool
	// copyable says that PostgreSQL's COPY does to it what INSERT would.
	copyable bool
	// keyless says that it has no unique index, so MySQL's upsert would only append.
	keyless bool
	// confirmed is when GridDB last showed these columns.
	confirmed time.Time
	effects   effects
}

// Unconstrained is the [Column.Scale] of a decimal column that takes any scale.
const Unconstrained = -1 << 15

// Column describes a column of a table or of a result.
type Column struct {
	Name string
	Type string // the database's name for it
	// Kind is KindNull for a type that only the database understands. It gets values
	// as they come, and gives text.
	Kind connector.Kind
	Item *Column // of an array
	JSON bool    // a string column that holds JSON
	// Precision and Scale count a decimal's digits. The scale of a timestamp that is
	// to be created is its digits after the second.
	Precision, Scale int

	Nullable bool
	Key      bool // part of the primary key
	Filled   bool // the database may give it a value when an insert leaves it out
	Serial   bool // the database counts it up
	// Cached says that each session counts it up within a range of its own.
	Cached bool
	// Reused says that the highest value is given out again once its row is deleted.
	Reused bool
	// Default is for a column that is to be created.
	Default Cell
}

// Find returns the place of the column with the given name, in that letter case
// or else in any, or -1.
func Find(columns []Column, name string) int {
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// Quoted returns the name of a table or column as SQL.
func (d *Dialect) Quoted(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = d.Quote + strings.ReplaceAll(part, d.Quote, d.Quote+d.Quote) + d.Quote
	}
	return strings.Join(quoted, ".")
}

// QuotedTable returns a table's name as SQL.
func (d *Dialect) QuotedTable(name Name) string { return d.Quoted(name.parts()...) }

// list joins what each column makes of pattern, in which @ stands for its name.
func (d *Dialect) list(columns []*Column, pattern, separator string) string {
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = strings.ReplaceAll(pattern, "@", d.Quoted(column.Name))
	}
	return strings.Join(items, separator)
}
