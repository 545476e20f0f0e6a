//go:build e2e

package jdbc_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

func TestTheExamplesCopyATableThroughARefusalAndAKill(t *testing.T) {
	t.Parallel()
	node := stack.StartMillrace(t, stack.StartKafka(t, stack.KafkaOptions{}), stack.WorkerOptions{})
	from, to := postgres().open(t), mysql().open(t)
	from.exec("CREATE TABLE orders (id BIGSERIAL PRIMARY KEY, total NUMERIC(9,2), changed TIMESTAMPTZ NOT NULL DEFAULT now())",
		"INSERT INTO orders (total) SELECT n / 4.0 FROM generate_series(1, 5000) n")
	to.exec("CREATE TABLE orders (id BIGINT PRIMARY KEY, total DECIMAL(9,2), CONSTRAINT picky CHECK (id != 4000))")
	node.Put(t, "source", stack.Merge(stack.ExampleConfig(t, "jdbc/source.json"), from.Config))
	node.Put(t, "sink", stack.Merge(stack.ExampleConfig(t, "jdbc/sink.json"), to.Config))

	// The failed task's last commit must leave out the row that it was refused.
	node.WaitTasks(t, "sink", 1, "FAILED")
	to.expect("SELECT COUNT(*), MAX(id) FROM orders", "3999|3999")
	to.exec("ALTER TABLE orders DROP CHECK picky")
	node.Must(t, http.MethodPost, "/connectors/sink/tasks/0/restart", nil)

	from.exec("UPDATE orders SET total = -total, changed = now() WHERE id % 3 = 0")
	node.Kill()
	from.exec("INSERT INTO orders (total) VALUES (1)")
	node.Start(t)
	const all = "SELECT id, total FROM orders ORDER BY id"
	want := from.rows(all)
	stack.Eventually(t, func() error {
		if got := to.rows(all); !slices.Equal(got, want) {
			return fmt.Errorf("MySQL's %d rows differ from PostgreSQL's %d", len(got), len(want))
		}
		return nil
	})
}
