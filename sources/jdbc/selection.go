package jdbc

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/sqldb"
)

// selection says which tables are read.
type selection struct {
	whitelist, blacklist []string
	include, exclude     []*java.Regex
	catalogs, schemas    string
	types                []string
	every                time.Duration
	bareNames            bool
}

func readSelection(s *connector.Settings) selection {
	patterns := func(key, doc string) (compiled []*java.Regex) {
		for _, pattern := range s.List(key, "", doc) {
			if regex, err := java.CompileRegex(pattern); err != nil {
				s.Fail(key, "%.200q: %v", pattern, err)
			} else {
				compiled = append(compiled, regex)
			}
		}
		return compiled
	}
	return selection{
		whitelist: s.List("table.whitelist", "", "The tables to read, with or without their schemas. By default all."),
		blacklist: s.List("table.blacklist", "", "Tables to leave out."),
		include:   patterns("table.include.list", "Regular expressions for the full names of the tables to read."),
		exclude:   patterns("table.exclude.list", "Regular expressions for the full names of tables to leave out."),
		catalogs:  s.String("catalog.pattern", "", "A LIKE pattern for MySQL's databases. By default, the URL's database."),
		schemas:   s.String("schema.pattern", "", "A LIKE pattern for schemas."),
		types:     s.List("table.types", "TABLE", "Which to read of TABLE, PARTITIONED TABLE, VIEW, MATERIALIZED VIEW and FOREIGN TABLE."),
		every:     s.Millis("table.poll.interval.ms", time.Minute, "How often to look for new tables."),
		bareNames: !s.Bool("table.names.qualify", true, "Whether offsets name a table with its schema.", connector.Rare()),
	}
}

func (s *selection) filters() bool {
	return len(s.whitelist)+len(s.blacklist)+len(s.include)+len(s.exclude) > 0
}

// list returns the chosen tables, in the order of their names.
func (s *selection) list(ctx context.Context, session *sqldb.Session) ([]sqldb.Name, error) {
	listed, err := session.Tables(ctx, session, s.catalogs, s.schemas)
	if err != nil {
		return nil, fmt.Errorf("listing tables: %w", err)
	}
	var chosen []sqldb.Name
	seen := map[string]sqldb.Name{}
	for _, table := range listed {
		name := table.Name
		included, err := matchesAny(s.include, name)
		if err != nil {
			return nil, err
		}
		excluded, err := matchesAny(s.exclude, name)
		if err != nil {
			return nil, err
		}
		included = included || names(s.whitelist, name) || s.whitelist == nil && s.include == nil
		if !included || excluded || names(s.blacklist, name) || !slices.ContainsFunc(s.types, func(t string) bool { return strings.EqualFold(t, table.Type) }) {
			continue
		}
		if other, clash := seen[name.Table]; clash {
			return nil, fmt.Errorf("the tables %s and %s would share a topic; choose one with schema.pattern or table.whitelist", other, name)
		}
		seen[name.Table], chosen = name, append(chosen, name)
	}
	slices.SortFunc(chosen, func(a, b sqldb.Name) int { return strings.Compare(a.Table, b.Table) })
	return chosen, nil
}

// names reports whether a list has the table, bare or qualified, in quotes or not.
func names(list []string, name sqldb.Name) bool {
	return slices.ContainsFunc(list, func(entry string) bool {
		unquoted := strings.NewReplacer(`"`, "", "`", "").Replace(entry)
		return entry == name.Table || unquoted == name.Table || unquoted == name.String()
	})
}

func matchesAny(patterns []*java.Regex, name sqldb.Name) (bool, error) {
	for _, pattern := range patterns {
		if matches, err := pattern.Matches(name.String()); matches || err != nil {
			return matches, err
		}
	}
	return false, nil
}

// Split deals the tables out evenly. Those made later go by a hash of their names,
// so a share need only tell where the deal departs from the hash.
func (c *config) Split(ctx context.Context, limit int) ([]map[string]string, error) {
	if c.query != "" || limit == 1 {
		return make([]map[string]string, 1), nil
	}
	session, err := c.endpoint.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	tables, err := c.selection.list(ctx, session)
	if err != nil {
		return nil, err
	}
	count := max(1, min(limit, len(tables)))
	deals := make([]deal, count)
	for i, table := range tables {
		if dealt, hashed := i%count, hashedTask(table, count); dealt != hashed {
			deals[dealt].Takes = append(deals[dealt].Takes, table.Table)
			deals[hashed].Leaves = append(deals[hashed].Leaves, table.Table)
		}
	}
	shares := make([]map[string]string, count)
	for i, deal := range deals {
		text, err := json.Marshal(deal)
		if err != nil {
			return nil, err
		}
		shares[i] = map[string]string{dealKey: string(text)}
	}
	return shares, nil
}

const dealKey = "millrace.tables"

type deal struct {
	Takes  []string `json:"takes,omitempty"`
	Leaves []string `json:"leaves,omitempty"`
}

func hashedTask(table sqldb.Name, tasks int) int {
	return int(crc32.ChecksumIEEE([]byte(table.Table)) % uint32(tasks))
}

func (d deal) has(table sqldb.Name, task connector.Task) bool {
	return slices.Contains(d.Takes, table.Table) || hashedTask(table, task.Count) == task.ID && !slices.Contains(d.Leaves, table.Table)
}

// columnChoice names a table's offset columns: the same for all, or by rule.
type columnChoice struct {
	names []string
	key   string
	rules []columnRule
}

type columnRule struct {
	tables *java.Regex
	names  []string
}

func (c *columnChoice) readMapping(s *connector.Settings, key, doc string) {
	c.key = key
	for _, entry := range s.List(key, "", doc) {
		colon := strings.LastIndexByte(entry, ':')
		tables, err := java.CompileRegex(entry[:max(0, colon)])
		columns := strings.FieldsFunc(entry[colon+1:], func(r rune) bool { return strings.ContainsRune("[|] ", r) })
		if colon <= 0 || err != nil || len(columns) == 0 {
			s.Fail(key, "%.200q is not a regular expression, a colon and a column", entry)
			continue
		}
		c.rules = append(c.rules, columnRule{tables, columns})
	}
}

func (c *columnChoice) of(table sqldb.Name) ([]string, error) {
	if c.rules == nil || table.Table == "" {
		return c.names, nil
	}
	var found [][]string
	for _, rule := range c.rules {
		matches, err := rule.tables.Matches(table.String())
		if err != nil {
			return nil, err
		}
		if matches {
			found = append(found, rule.names)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%d entries of %s match it, but exactly one must", len(found), c.key)
	}
	return found[0], nil
}
