package sqldb

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/connector"
)

func mySQL() *Dialect {
	return &Dialect{
		Name: "MySQL", Schemes: []string{"mysql", "mariadb"}, Locate: locateMySQL, Classify: classifyMySQL,
		Quote: "`", Schemas: true,
		Describe: describeMySQL, Tables: mysqlTables, Column: mysqlColumn, TypeOf: mysqlType,
		Literal: mysqlLiteral, Default: mysqlDefault, Check: checkMySQL, Bind: bindMySQL, Upsert: onDuplicateKey, Write: writeMySQL,
		Begin: "SET autocommit = 0", Autocommit: "SET autocommit = 1", Effects: mysqlEffects,
		Clock: mysqlClock, Skew: mysqlSkew, Transactions: mysqlTransactions, ReadOnly: "SET SESSION TRANSACTION READ ONLY",
	}
}

func classifyMySQL(err error) Fault {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case errors.Is(err, mysql.ErrInvalidConn):
		return Outage
	case errors.Is(err, mysql.ErrPktTooLarge):
		return BadRow
	case !ok:
		return Fatal
	}
	switch failure.Number {
	case 1146, 1054: // no such table, no such column
		return Altered
	case 1118, 1265, 1364, 1366, 1644, 3819: // too wide, cut short, no default, not of the type, raised by a trigger, CHECK
		return BadRow
	case 1021, 1030, 1037, 1041, 1114, 1180, // disk or memory is full, or the engine failed
		1040, 1203, 1226, 1461, 1205, 1317, 1927, 1969, 3024, 4031, // too many connections or statements, a time limit, killed
		1020, 1412, 1615, // another session changed the row or the table
		1290, 1792, 1836, 3032, 3100, 3101: // read-only or offline, as in a failover
		return Outage
	}
	switch string(failure.SQLState[:2]) {
	case "22", "23":
		return BadRow
	case "08", "40":
		return Outage
	}
	return Fatal
}

// describeMySQL has a comment that only MariaDB reads, which shows defaults as SQL.
func describeMySQL(ctx context.Context, s *Session, name Name) (*Table, error) {
	if name.Catalog != "" {
		return nil, nil
	}
	table := &Table{Name: name}
	var err error
	table.Columns, err = Collect(ctx, s, func(c *Column) []any {
		return []any{&c.Name, &c.Type, &c.Nullable, &c.Key, &c.Filled, &c.Serial, &table.Atomic, &table.keyless}
	}, `SELECT column_name, CONCAT(IF(column_type LIKE '%unsigned%', 'UNSIGNED ', ''), UPPER(data_type)), is_nullable = 'YES', column_key = 'PRI',
			column_default IS NOT NULL /*M! AND column_default != 'NULL' */ OR extra != '', extra LIKE '%auto_increment%',
			NOT EXISTS (SELECT 1 FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
				WHERE t.table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND t.table_name = ? AND e.transactions != 'YES'),
			EXISTS (SELECT 1 FROM information_schema.tables t
				WHERE t.table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND t.table_name = ? AND t.table_type != 'VIEW')
			AND NOT EXISTS (SELECT 1 FROM information_schema.statistics i
				WHERE i.table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND i.table_name = ? AND i.non_unique = 0)
		FROM information_schema.columns WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?
		ORDER BY ordinal_position`, slices.Repeat([]any{name.Schema, name.Table}, 4)...)
	if len(table.Columns) == 0 {
		return nil, err
	}
	for i := range table.Columns {
		c := &table.Columns[i]
		switch mysqlColumn(c); c.Type {
		case "UNSIGNED BIGINT", "BIT": // they hold more than the kinds that are read from them
			c.Kind = connector.KindNull
		}
	}
	return table, err
}

// mysqlEffects selects nothing for a user who lacks the TRIGGER privilege, and so is shown no
// triggers. An ON UPDATE, of a column or of another table's foreign key, hides the indexes:
// it keeps a trace of the rows that merging would drop.
func mysqlEffects(s *Session, name Name) string {
	schema := "DATABASE()"
	if name.Schema != "" {
		schema = s.stringLiteral(name.Schema)
	}
	return fmt.Sprintf(`SELECT COALESCE(i.index_name, ''), COALESCE(i.column_name, '') FROM information_schema.tables t
		LEFT JOIN information_schema.statistics i ON i.table_schema = %[1]s AND i.table_name = %[2]s AND i.non_unique = 0
			AND NOT EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = %[1]s AND table_name = %[2]s AND extra LIKE '%%on update%%')
			AND NOT EXISTS (SELECT 1 FROM information_schema.referential_constraints
				WHERE unique_constraint_schema = %[1]s AND referenced_table_name = %[2]s AND update_rule IN ('CASCADE', 'SET NULL'))
		WHERE t.table_schema = %[1]s AND t.table_name = %[2]s AND t.table_type = 'BASE TABLE'
		AND NOT EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = %[1]s AND event_object_table = %[2]s)
		AND EXISTS (SELECT 1 FROM (
			SELECT grantee, privilege_type FROM information_schema.user_privileges /*!80016 WHERE NOT @@partial_revokes */
			UNION ALL SELECT grantee, privilege_type FROM information_schema.schema_privileges WHERE table_schema = CAST(%[1]s AS BINARY)
			UNION ALL SELECT grantee, privilege_type FROM information_schema.table_privileges
				WHERE table_schema = CAST(%[1]s AS BINARY) AND table_name = CAST(%[2]s AS BINARY)
		) p WHERE privilege_type = 'TRIGGER' AND CAST(REPLACE(grantee, '''', '') AS BINARY) = CURRENT_USER())`, schema, s.stringLiteral(name.Table))
}

func mysqlTables(ctx context.Context, s *Session, catalogs, schemas string) ([]Listed, error) {
	pattern := cmp.Or(catalogs, schemas)
	return Collect(ctx, s, listedFields, `SELECT table_schema, table_name, IF(table_type = 'VIEW', 'VIEW', 'TABLE') FROM information_schema.tables
		WHERE table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
		AND IF(? = '', table_schema = COALESCE(DATABASE(), table_schema), table_schema LIKE ?)`, pattern, pattern)
}

func mysqlColumn(c *Column) {
	switch name := strings.TrimPrefix(c.Type, "UNSIGNED "); {
	case c.Type == "TINYINT", name == "BIT":
		c.Kind = connector.KindInt8
	case c.Type == "SMALLINT", name == "TINYINT", name == "YEAR":
		c.Kind = connector.KindInt16
	case c.Type == "INT", name == "SMALLINT", name == "MEDIUMINT":
		c.Kind = connector.KindInt32
	case name == "INT", name == "BIGINT":
		c.Kind = connector.KindInt64
	case strings.HasSuffix(name, "CHAR"), strings.HasSuffix(name, "TEXT"), name == "JSON":
		c.Kind, c.JSON = connector.KindString, name == "JSON"
	case strings.HasSuffix(name, "BINARY"), strings.HasSuffix(name, "BLOB"), name == "GEOMETRY", name == "VECTOR":
		c.Kind = connector.KindBytes
	default:
		c.Kind = map[string]connector.Kind{
			"FLOAT": connector.KindFloat32, "DOUBLE": connector.KindFloat64, "DECIMAL": connector.KindDecimal, "DATE": connector.KindDate,
			"TIME": connector.KindTime, "DATETIME": connector.KindTimestamp, "TIMESTAMP": connector.KindTimestamp,
		}[name]
	}
}

func mysqlType(c *Column) (string, error) {
	const longestName, mostDecimals = 64, 30
	if utf8.RuneCountInString(c.Name) > longestName || strings.HasSuffix(c.Name, " ") || strings.ContainsFunc(c.Name, func(r rune) bool { return r > 0xffff }) {
		return "", fmt.Errorf("in MySQL a name has at most %d characters, no emoji and no space at its end", longestName)
	}
	switch kind := c.Kind; {
	case c.JSON:
		return "JSON", nil
	case kind == connector.KindString && c.Key:
		// The usual collations would make one key of "a", "A" and "a ". Each server reads one of the comments.
		return "VARCHAR(255) CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */", nil
	case kind == connector.KindBytes && c.Key:
		return "VARBINARY(1024)", nil
	case kind == connector.KindDecimal && c.Scale == Unconstrained:
		return fmt.Sprintf("DECIMAL(65,%d)", mostDecimals), nil
	case kind == connector.KindDecimal:
		return fmt.Sprintf("DECIMAL(65,%d)", min(max(0, c.Scale), mostDecimals)), nil
	case kind == connector.KindTimestamp:
		return fmt.Sprintf("DATETIME(%d)", min(c.Scale, 6)), nil
	}
	return map[connector.Kind]string{
		connector.KindBool: "TINYINT", connector.KindInt8: "TINYINT", connector.KindInt16: "SMALLINT", connector.KindInt32: "INT",
		connector.KindInt64: "BIGINT", connector.KindFloat32: "FLOAT", connector.KindFloat64: "DOUBLE",
		connector.KindString: "LONGTEXT CHARACTER SET utf8mb4", connector.KindBytes: "LONGBLOB", connector.KindDate: "DATE", connector.KindTime: "TIME(3)",
	}[c.Kind], nil
}

func checkMySQL(_ *Column, cell Cell) error {
	if math.IsNaN(cell.Float()) || math.IsInf(cell.Float(), 0) {
		return errors.New("MySQL has no NaN or infinity")
	}
	return nil
}

// mysqlLiteral writes no backslash, whose meaning depends on sql_mode.
func mysqlLiteral(dst []byte, cell Cell, zone *time.Location) []byte {
	switch kind := cell.Kind(); {
	case kind == connector.KindNull:
		return append(dst, "NULL"...)
	case kind == connector.KindString && strings.IndexByte(cell.Text(), '\\') < 0:
		return appendQuoted(dst, cell.Text())
	case kind == connector.KindString:
		dst = append(dst, "_utf8mb4 "...)
		fallthrough
	case kind == connector.KindBytes:
		return append(hex.AppendEncode(append(dst, "x'"...), cell.Bytes()), '\'')
	case kind == connector.KindFloat32: // the shortest form of the largest is above it
		return appendScalar(dst, Cell{Value: connector.Float64(cell.Float())}, zone)
	case isTemporal(cell.Value):
		return append(appendScalar(append(dst, '\''), cell, zone), '\'')
	}
	return appendScalar(dst, cell, zone)
}

// mysqlDefault avoids _utf8mb4 x'…'. MariaDB stores a default as SQL, and would put
// that literal's characters there with no escapes.
func mysqlDefault(cell Cell, zone *time.Location) string {
	if strings.Contains(cell.Text(), `\`) {
		return fmt.Sprintf("CONVERT(x'%x' USING utf8mb4)", cell.Text())
	}
	return string(mysqlLiteral(nil, cell, zone))
}

func onDuplicateKey(s *Session, c *Change) (verb, clause string) {
	columns := c.Others
	if len(columns) == 0 {
		columns = c.Keys
	}
	return "INSERT", " ON DUPLICATE KEY UPDATE " + s.list(columns, "@ = VALUES(@)", ", ")
}

// writeMySQL sends all rows as the text of one statement, which spares the server
// preparing one for each size of batch.
func writeMySQL(ctx context.Context, s *Session, c *Change) error {
	head, tail := s.around(c)
	switch c.Operation {
	case Upsert:
		if c.Table.keyless {
			return connector.Permanent(errors.New("an upsert needs a primary key or unique index on the key's columns; add one, then restart the task"))
		}
	case Update:
		return s.WriteBound(ctx, c)
	case Delete:
		head, tail = "DELETE FROM "+s.QuotedTable(c.Table.Name)+" WHERE ("+s.list(c.Keys, "@", ",")+") IN (", ")"
	}
	text := append(s.buffer[:0], head...)
	for _, row := range c.Rows {
		text = append(text, '(')
		for _, cell := range row {
			text = append(mysqlLiteral(text, cell, s.Zone), ',')
		}
		text = append(text[:len(text)-1], "),"...)
	}
	s.buffer = append(text[:len(text)-1], tail...)
	return s.Exec(ctx, connector.Text(s.buffer).Text())
}

// bindMySQL has the driver send times as the wall clock of the endpoint's zone.
func bindMySQL(cell Cell, zone *time.Location) any {
	if isTemporal(cell.Value) {
		return string(appendScalar(nil, cell, zone))
	}
	return cell.Native(zone)
}
