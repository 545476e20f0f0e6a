package griddbtest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/griddb"
)

// URLVariable names a real server, whose user is admin with the password admin.
const URLVariable = "MILLRACE_TEST_GRIDDB_URL"

// URL returns the real server's URL if there is one, and else that of a new fake.
func URL(t testing.TB) string {
	if url := os.Getenv(URLVariable); url != "" {
		return url
	}
	return Start(t).URL
}

// Open returns a pool that is logged in as admin, unless the URL names another user.
func Open(t testing.TB, url string) *sql.DB {
	t.Helper()
	connector, err := griddb.NewConnector(url, map[string]string{"user": "admin", "password": "admin"})
	if err != nil {
		t.Fatal(err)
	}
	db := sql.OpenDB(connector)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Name returns a name for a table that no other test uses.
func Name() string { return "t" + strings.ToLower(rand.Text()[:10]) }

// Rows returns all that a query finds.
func Rows(t testing.TB, db *sql.DB, query string) [][]any {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	all, err := scanAll(rows)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func scanAll(rows *sql.Rows) (all [][]any, err error) {
	defer rows.Close()
	labels, err := rows.Columns()
	for err == nil && rows.Next() {
		row, targets := make([]any, len(labels)), make([]any, len(labels))
		for i := range row {
			targets[i] = &row[i]
		}
		all, err = append(all, row), rows.Scan(targets...)
	}
	return all, errors.Join(err, rows.Err())
}
