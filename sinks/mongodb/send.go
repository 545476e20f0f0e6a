package mongodb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

const (
	// maxStatements is the server's limit on the writes in one command.
	maxStatements = 100_000
	// commandBytes keeps a command well below the server's 16 MiB.
	commandBytes = 15 << 20

	codeIllegalOperation = 20
	codeShardKeyNotFound = 61
	codeDuplicateKey     = 11000
)

// send writes ops in order, and marks each as done or bad.
func (b *bulk) send(ctx context.Context, ops []operation) error {
	// An ordered command stops at its first error and the rest is sent again.
	// The window shrinks then, so that many bad records do not cost n² bytes.
	window := maxStatements
	for len(ops) > 0 {
		sent, size := oneCommand(ops[:min(window, len(ops))])
		if err := b.batch.CheckOwner(ctx); err != nil {
			return err
		}
		_, err := b.client.Run(ctx, b.namespace.Database, func(dst []byte) []byte {
			return b.appendCommand(slices.Grow(dst, size), sent) // Growing once leaves less garbage than append's many steps.
		})
		failures, answered := errors.AsType[mongo.WriteException](err)
		switch {
		case err == nil:
			b.done(sent)
			ops, window = ops[len(sent):], min(2*window, maxStatements)
		case answered && failures.WriteConcernError != nil:
			// Nothing is safe yet: a failover may still undo it.
			return mongodb.Classify(mongo.WriteException{WriteConcernError: failures.WriteConcernError, Labels: failures.Labels})
		case answered:
			settled, err := b.settle(ctx, ops, len(sent), failures.WriteErrors)
			if err != nil {
				return err
			}
			ops = slices.DeleteFunc(ops[settled:], func(op operation) bool { return op.isSettled() })
			window = max(2*settled, worthACommand)
		case !spoilsCommand(mongodb.Code(err)):
			return mongodb.Classify(err)
		case len(sent) > 1:
			window = len(sent) / 2
		default:
			if err := b.reject(b.rules, ops[0].record, err); err != nil {
				return err
			}
			ops = ops[1:]
		}
	}
	return nil
}

// oneCommand returns the leading operations that can share a command, and about how many bytes it takes.
func oneCommand(ops []operation) (_ []operation, size int) {
	size = 1 << 10 // for the command's own fields
	name, _ := ops[0].command()
	for i := range ops {
		op := &ops[i]
		grown := size + op.statementSize()
		if next, _ := op.command(); i > 0 && (next != name || op.rekeys || ops[0].rekeys || grown > commandBytes) {
			return ops[:i], size
		}
		size = grown
	}
	return ops, size
}

// appendCommand appends the members of the command that carries ops.
func (b *bulk) appendCommand(dst []byte, ops []operation) []byte {
	name, list := ops[0].command()
	dst = bsoncore.AppendStringElement(dst, name, b.namespace.Collection)
	dst = bsoncore.AppendBooleanElement(dst, "ordered", b.rules.ordered)
	if concern := b.client.WriteConcern; concern.Type != 0 {
		dst = mongodb.AppendField(dst, "writeConcern", concern)
	}
	if ops[0].rekeys {
		b.txnNumber++
		dst = mongodb.AppendField(dst, "lsid", b.message.wrap("id", b.session))
		dst = bsoncore.AppendInt64Element(dst, "txnNumber", b.txnNumber)
	}
	dst, statements := mongodb.Begin(mongodb.AppendName(dst, bsoncore.TypeArray, list))
	for i := range ops {
		dst = ops[i].appendStatement(mongodb.AppendIndex(dst, bsoncore.TypeEmbeddedDocument, i))
	}
	return mongodb.End(dst, statements)
}

func (b *bulk) done(ops []operation) {
	for i := range ops {
		if !ops[i].partial {
			b.batch.Done(ops[i].record)
		}
	}
}

// settle acts on the errors of single writes among the first n operations, and
// returns how many of them need not be sent again.
func (b *bulk) settle(ctx context.Context, ops []operation, n int, failures mongo.WriteErrors) (int, error) {
	sent, next := ops[:n], 0
	var upserts []operation
	for i, failure := range failures {
		if failure.Index < next || failure.Index >= len(sent) {
			return 0, fmt.Errorf("MongoDB reported an error for write %d of %d: %w", failure.Index, len(sent), failure)
		}
		b.done(sent[next:failure.Index])
		next = failure.Index + 1
		switch op := &sent[failure.Index]; {
		case changesShardKey(failure) && !op.rekeys:
			for _, later := range failures[i:] { // all at once, or each would send the rest again
				if later.Index >= failure.Index && later.Index < len(sent) && changesShardKey(later) {
					sent[later.Index].rekeys = true
				}
			}
			return failure.Index, nil
		case failure.Code == codeShardKeyNotFound && !strings.Contains(failure.Message, "array"): // it would befall every record
			return 0, fmt.Errorf("before MongoDB 7.1 a write must find its document by the shard key; use a business key strategy with that key's fields: %w", failure)
		case !blamesDocument(failure.Code):
			// Later writes stay pending even if they happened, so that they
			// are made again after this one.
			return 0, mongodb.Classify(mongo.WriteException{WriteErrors: mongo.WriteErrors{failure}})
		case !op.asInsert:
			if err := b.refuse(ctx, ops[failure.Index:], failure); err != nil {
				return 0, err
			}
		case !b.rules.ordered:
			upserts = append(upserts, *op)
		case failure.Code == codeDuplicateKey:
			asUpserts(ops[failure.Index:]) // a replay, in which the next ids exist too
			return failure.Index, nil
		default:
			op.asInsert = false
			return failure.Index, nil
		}
	}
	if b.rules.ordered {
		return next, nil
	}
	asUpserts(upserts)
	if err := b.send(ctx, upserts); err != nil {
		return 0, err
	}
	b.done(sent[next:])
	return len(sent), nil
}

// refuse rejects the first operation's record, unless it is an insert that had
// been made before.
func (b *bulk) refuse(ctx context.Context, ops []operation, failure mongo.WriteError) error {
	op := &ops[0]
	if op.verb == insert && failure.Code == codeDuplicateKey && !op.compared {
		err := mongodb.Classify(b.markStored(ctx, ops))
		if connector.IsTransient(err) {
			return err
		}
		// With no right to find, only an id that was made for this record proves a retry.
		if err != nil && strings.Contains(failure.Message, " index: _id_ ") {
			if op.novelty == generated {
				b.batch.Done(op.record)
			}
			failure.Message += " (if this is a replay, grant the user find, so that the documents can be compared)"
		}
	}
	if op.isSettled() {
		return nil
	}
	details := "{}"
	if failure.Details != nil {
		details = string(mongodb.Relaxed.Append(nil, mongodb.Embed(failure.Details)))
	}
	// Readers of dead letters parse this form.
	return b.reject(b.rules, op.record, fmt.Errorf("v=1, code=%d, message=%s, details=%s", failure.Code, failure.Message, details))
}

func changesShardKey(failure mongo.WriteError) bool {
	return failure.Code == codeIllegalOperation && strings.Contains(failure.Message, "shard key")
}

// spoilsCommand reports whether a code means that one of the documents made the
// server refuse the whole command.
func spoilsCommand(code int) bool {
	switch code {
	case 15, 22, 378, 10334: // too deep, malformed, not conformant, too large
		return true
	default:
		return false
	}
}

// blamesDocument reports whether the error of a single write is that write's
// own fault. Named codes count only if listed, so that an unknown state of the
// server stops the task and loses nothing. Codes from 10000 are assertions
// about the data, but for a few.
func blamesDocument(code int) bool {
	switch code {
	case 2, 9, 14, 16, 28, 40, 52, 53, 54, 55, 56, 57, 61, 66, 121, 171, 241:
		return true
	case 13297: // the database exists in another letter case
		return false
	default:
		return spoilsCommand(code) || code >= 10000 && !mongodb.IsOutage(code)
	}
}
