package fit

import (
	"fmt"

	"github.com/millrace/millrace/connector"
)

// ErrTooDeep is the error for a value that nests past [connector.MaxDepth].
var ErrTooDeep = fmt.Errorf("the value nests deeper than the limit of %d levels", connector.MaxDepth)

// Budget is how many more nodes one record may decode to. A byte can stand for
// a whole struct of absent fields, so the input's size alone is no bound.
type Budget int

const (
	freeNodes    = 1 << 20
	nodesPerByte = 2
)

var errTooLarge = fmt.Errorf("the value has more fields and items than the limit of %d plus %d for each of its bytes", freeNodes, nodesPerByte)

// NewBudget returns the budget for decoding the given bytes.
func NewBudget(input []byte) Budget { return Budget(freeNodes + nodesPerByte*len(input)) }

// Spend takes n nodes from the budget.
func (b *Budget) Spend(n int) error {
	if *b -= Budget(n); *b < 0 {
		return errTooLarge
	}
	return nil
}

// Expansion counts the nodes of a Connect schema while it is built. Everything
// downstream walks schemas as trees, so a type that contains itself, or whose
// shared parts multiply, gets no Connect schema and its values go schemaless.
type Expansion struct {
	nodes   int
	open    map[any]bool
	Endless bool
}

const maxSchemaNodes = 100_000

// Enter reports whether to go on into the type that key identifies. If so, call
// Leave afterwards.
func (e *Expansion) Enter(key any) bool {
	e.nodes++
	if e.Endless = e.Endless || e.open[key] || e.nodes > maxSchemaNodes || len(e.open) >= connector.MaxDepth; e.Endless {
		return false
	}
	if e.open == nil {
		e.open = map[any]bool{}
	}
	e.open[key] = true
	return true
}

// Leave ends the type that Enter began.
func (e *Expansion) Leave(key any) { delete(e.open, key) }

// Record returns fields as a struct, or as a map if the value has no schema.
func Record(fields []connector.Field, schemaless bool) connector.Value {
	if schemaless {
		return connector.Map(fields)
	}
	return connector.Struct(fields)
}
