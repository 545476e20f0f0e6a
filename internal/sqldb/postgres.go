package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/connector"
)

func postgres() *Dialect {
	return &Dialect{
		Name: "PostgreSQL", Schemes: []string{"postgresql"}, Locate: locatePostgres, Classify: classifyPostgres,
		Quote: `"`, Schemas: true, Stored: postgresName,
		Describe: describePostgres, Tables: postgresTables, TypeOf: postgresType, Arrays: true,
		Literal: postgresLiteral, Check: checkPostgres, Upsert: onConflict, Write: writePostgres, Effects: postgresEffects,
		Query: queryPostgres, Clock: "SELECT clock_timestamp()", Transactions: postgresTransactions,
		// Behind PgBouncer, a setting of the session would pass to other clients.
		ReadOnly: "BEGIN READ ONLY",
	}
}

func classifyPostgres(err error) Fault {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		// During a failover, no server may be the kind that is wanted.
		if errors.Is(err, pgconn.ErrReadOnlyConnection) || errors.Is(err, pgconn.ErrStandbyConnection) ||
			errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, io.ErrClosedPipe) {
			return Outage
		}
		return Fatal
	}
	switch failure.Code {
	case "42P01", "42703", "42804": // no such table, no such column, another type
		return Altered
	case "25006", "55P03", "25P03", "25P04": // read-only after a failover; a lock or a transaction timed out
		return Outage
	case "54000", "54001", "P0001": // too large for an index, too deep, raised by a trigger
		return BadRow
	}
	switch failure.Code[:min(2, len(failure.Code))] {
	case "21", "22", "23", "44": // cardinality, data, constraints, a view's check option
		return BadRow
	case "08", "40", "53", "57", "58": // connection, deadlock, resources, shutdown, I/O
		return Outage
	}
	return Fatal
}

func postgresName(name string, quoted bool) string {
	const longest = 63
	if !quoted {
		name = strings.ToLower(name)
	}
	if len(name) > longest {
		return strings.ToValidUTF8(name[:longest], "")
	}
	return name
}

// describePostgres gives a column's type with no length and beneath any domain,
// because a cast to varchar(3) would cut a string short without a word.
func describePostgres(ctx context.Context, s *Session, name Name) (*Table, error) {
	table := &Table{Name: name, Atomic: true}
	type described struct {
		Column
		oid      uint32
		modifier int32
	}
	found, err := Collect(ctx, s, func(d *described) []any {
		return []any{&d.Name, &d.Type, &d.oid, &d.modifier, &d.Nullable, &d.Filled, &d.Serial, &d.Cached, &table.copyable}
	}, `SELECT a.attname, format_type(base.oid, -1), base.oid::int8, a.atttypmod, NOT a.attnotnull,
			a.atthasdef OR a.attidentity != '' OR a.atttypid != base.oid OR c.relkind NOT IN ('r', 'p'),
			a.attidentity != '' OR coalesce(pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%', false),
			EXISTS (SELECT FROM pg_depend p JOIN pg_sequence s ON s.seqcache > 1 AND (
				p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid AND p.refobjid = s.seqrelid
				OR p.deptype = 'i' AND p.objid = s.seqrelid AND p.refobjid = c.oid AND p.refobjsubid = a.attnum)),
			c.relkind IN ('r', 'p') AND NOT c.relrowsecurity AND NOT c.relhasrules
		FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
		LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum,
		LATERAL (WITH RECURSIVE chain AS (
			SELECT oid, typbasetype FROM pg_type WHERE oid = a.atttypid
			UNION ALL SELECT t.oid, t.typbasetype FROM pg_type t JOIN chain ON t.oid = chain.typbasetype
		) SELECT oid FROM chain WHERE typbasetype = 0) base
		WHERE c.oid = to_regclass($1) ORDER BY a.attnum`, s.QuotedTable(name))
	if len(found) == 0 {
		return nil, err
	}
	for _, d := range found {
		postgresColumn(&d.Column, d.oid, d.modifier)
		table.Columns = append(table.Columns, d.Column)
	}
	return table, err
}

// postgresEffects heeds the triggers of partitions too.
func postgresEffects(s *Session, name Name) string {
	return `SELECT coalesce(i.indexrelid::text, ''), coalesce(a.attname::text, '') FROM pg_class c
		LEFT JOIN pg_index i ON i.indrelid = c.oid AND (i.indisunique OR i.indisexclusion)
		LEFT JOIN unnest(i.indkey::int2[]) k(number) ON true
		LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.number
		WHERE c.oid = to_regclass(` + s.stringLiteral(s.QuotedTable(name)) + `) AND NOT EXISTS (
			WITH RECURSIVE family(oid) AS (SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
			SELECT FROM family JOIN pg_class m USING (oid) WHERE m.relkind NOT IN ('r', 'p') OR m.relhasrules OR m.relrowsecurity
				OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = m.oid AND NOT tgisinternal))`
}

func postgresTables(ctx context.Context, s *Session, _, schemas string) ([]Listed, error) {
	return Collect(ctx, s, listedFields, `SELECT n.nspname, c.relname, CASE c.relkind WHEN 'r' THEN 'TABLE' WHEN 'p' THEN 'PARTITIONED TABLE'
			WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'FOREIGN TABLE' END
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_|^information_schema$' AND n.nspname LIKE $1`, cmp.Or(schemas, "%"))
}

func postgresType(c *Column) (string, error) {
	if c.JSON {
		return "JSONB", nil
	}
	if c.Kind == connector.KindArray {
		item, err := postgresType(c.Item)
		return item + "[]", err
	}
	return map[connector.Kind]string{
		connector.KindBool: "BOOLEAN", connector.KindInt8: "SMALLINT", connector.KindInt16: "SMALLINT", connector.KindInt32: "INT",
		connector.KindInt64: "BIGINT", connector.KindFloat32: "REAL", connector.KindFloat64: "DOUBLE PRECISION",
		connector.KindString: "TEXT", connector.KindBytes: "BYTEA", connector.KindDecimal: "DECIMAL",
		connector.KindDate: "DATE", connector.KindTime: "TIME", connector.KindTimestamp: "TIMESTAMP",
	}[c.Kind], nil
}

// postgresTransactions reads pg_locks, which every user may. Whoever has drawn an
// id holds a write lock on its sequence or table. But now() is the start of a
// transaction, so even one that has only read so far may yet write an old timestamp.
// One that is prepared for two-phase commit loses its process, but keeps its name.
func postgresTransactions(ctx context.Context, s *Session, stamped bool) ([]string, error) {
	var standby bool
	if err := s.Conn.QueryRowContext(ctx, "SELECT pg_is_in_recovery()").Scan(&standby); err != nil {
		return nil, err
	}
	if standby {
		return nil, fmt.Errorf("%w on a standby; read from the primary (of several hosts, targetServerType=primary finds it)", ErrBlind)
	}
	return Collect(ctx, s, textField,
		`SELECT DISTINCT concat('the virtualtransaction ', l.virtualtransaction, ' in pg_locks')
		FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation LEFT JOIN pg_stat_activity a ON a.pid = l.pid
		WHERE l.pid IS DISTINCT FROM pg_backend_pid() AND (
			l.mode = 'RowExclusiveLock' AND c.relkind IN ('r', 'p', 'S') AND c.relnamespace != 'pg_catalog'::regnamespace
				AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
			OR $1 AND l.locktype = 'virtualxid' AND a.datname = current_database() AND a.usesysid IS NOT NULL AND a.application_name != $2)`,
		stamped, sourceApplication)
}
