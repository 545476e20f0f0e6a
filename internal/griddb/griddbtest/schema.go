package griddbtest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/griddb"
	"github.com/millrace/millrace/internal/griddb/wire"
)

var legalName = regexp.MustCompile(`^[\w\-./=]+$`)

type table struct {
	name    string
	columns []wire.Column
}

func (t *table) column(word string) int {
	return slices.IndexFunc(t.columns, func(c wire.Column) bool { return names(word, c.Label) })
}

// declaration gives SQLite a type that converts no value, and from which a result's column can
// be told. See declaredColumn.
func declaration(c wire.Column) string {
	return fmt.Sprintf("%s BLOB_%d_%t", forSQLite(c.Label), c.Type, c.NotNull)
}

func declaredColumn(label, declared string) wire.Column {
	c := wire.Column{Label: label}
	if _, err := fmt.Sscanf(declared, "BLOB_%d_%t", &c.Type, &c.NotNull); err != nil {
		return wire.Column{Type: wire.Any} // an expression
	}
	return c
}

// addColumn reads a column's definition, and reports whether it calls the column the key.
func (t *table) addColumn(ts *tokens) (isKey bool, err error) {
	c, typeName := wire.Column{Label: unquote(ts.next())}, strings.ToUpper(ts.next())
	if precision := ts.list(); precision != nil {
		typeName += "(" + precision[0] + ")"
	}
	for c.Type != wire.Any && c.Type.String() != typeName {
		c.Type++
	}
	c.NotNull = !ts.take("NULL") && ts.take("NOT", "NULL")
	switch {
	case c.Type == wire.Any:
		return false, refuse(griddb.CodeSyntax, "unknown type %s", typeName)
	case !legalName.MatchString(c.Label):
		return false, refuse(griddb.CodeBadName, "forbidden character in %s", c.Label)
	case slices.ContainsFunc(t.columns, func(o wire.Column) bool { return strings.EqualFold(o.Label, c.Label) }):
		return false, refuse(griddb.CodeBadColumns, "duplicate column %s", c.Label)
	}
	t.columns = append(t.columns, c)
	return ts.take("PRIMARY", "KEY"), nil
}

func (s *store) create(ts *tokens) error {
	mayExist := ts.take("IF", "NOT", "EXISTS")
	t := &table{name: unquote(ts.next())}
	var keys []string
	for more := ts.take("("); more; more = ts.take(",") {
		if ts.take("PRIMARY", "KEY") {
			keys = ts.list()
		} else if isKey, err := t.addColumn(ts); err != nil {
			return err
		} else if isKey {
			keys = []string{`"` + t.columns[len(t.columns)-1].Label + `"`}
		}
	}
	existing := s.tables[strings.ToLower(t.name)]
	switch {
	case !ts.take(")") || ts.end() != nil:
		return refuse(griddb.CodeSyntax, "syntax error in CREATE TABLE")
	case !legalName.MatchString(t.name):
		return refuse(griddb.CodeBadName, "forbidden character in %s", t.name)
	case existing != nil && existing.name == t.name && mayExist:
		return nil
	case existing != nil:
		return refuse(griddb.CodeNameTaken, "table %s exists", existing.name)
	}
	keyTypes := []wire.Type{wire.String, wire.Integer, wire.Long, wire.Timestamp, wire.Timestamp6, wire.Timestamp9}
	for i, key := range keys {
		if t.column(key) != i {
			return refuse(griddb.CodeKeyNotFirst, "the key must be the leading columns")
		}
		if !slices.Contains(keyTypes, t.columns[i].Type) {
			return refuse(griddb.CodeBadColumns, "%s cannot be a key", t.columns[i].Type)
		}
		t.columns[i].NotNull = true
	}
	return s.define(t, len(keys))
}

func (s *store) define(t *table, keys int) error {
	var parts, key []string
	for i, c := range t.columns {
		parts = append(parts, declaration(c))
		if i < keys {
			key = append(key, forSQLite(c.Label))
			if _, err := s.db.Exec("INSERT INTO `#primary_keys` VALUES (?, ?, ?)", t.name, c.Label, i+1); err != nil {
				return err
			}
		}
	}
	if keys > 0 {
		parts = append(parts, "PRIMARY KEY ("+strings.Join(key, ",")+")")
	}
	s.tables[strings.ToLower(t.name)] = t
	_, err := s.db.Exec("CREATE TABLE "+forSQLite(t.name)+" ("+strings.Join(parts, ",")+"); INSERT INTO `#tables` VALUES (?)", t.name)
	return err
}

func (s *store) alter(ts *tokens) error {
	t, err := s.table(ts.next())
	if err != nil {
		return err
	}
	wider := table{t.name, slices.Clone(t.columns)}
	for more := ts.take("ADD"); more; more = ts.take(",", "ADD") {
		ts.take("COLUMN")
		if _, err := wider.addColumn(ts); err != nil {
			return err
		}
	}
	if err := ts.end(); err != nil {
		return err
	}
	for _, c := range wider.columns[len(t.columns):] {
		if _, err := s.db.Exec("ALTER TABLE " + forSQLite(t.name) + " ADD " + declaration(c)); err != nil {
			return err
		}
	}
	*t = wider
	return nil
}

func (s *store) drop(ts *tokens) error {
	mayBeMissing := ts.take("IF", "EXISTS")
	t, err := s.table(ts.next())
	if err == nil {
		delete(s.tables, strings.ToLower(t.name))
		_, err = s.db.Exec("DROP TABLE "+forSQLite(t.name)+
			"; DELETE FROM `#tables` WHERE TABLE_NAME = ?1; DELETE FROM `#primary_keys` WHERE TABLE_NAME = ?1", t.name)
	}
	if mayBeMissing && griddb.Code(err) == griddb.CodeNoTable {
		return nil
	}
	return err
}

func (s *store) table(word string) (*table, error) {
	if t := s.tables[strings.ToLower(unquote(word))]; t != nil && names(word, t.name) {
		return t, nil
	}
	return nil, refuse(griddb.CodeNoTable, "table %s not found", word)
}
