package main

import (
	"context"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/e2e/stack"
)

// collection is a MongoDB destination. Of the named top-level fields, whose values differ from run to
// run, only the types are compared.
func collection(varying ...string) func(stack.T, *bench) destination {
	return func(t stack.T, b *bench) destination {
		c := newCollection(t, b)
		return destination{
			config: stack.Props{"connection.uri": b.mongo().URI, "database": c.Database().Name(), "collection": c.Name()},
			server: b.mongo().Members[0].Process,
			count: func() int {
				n, err := c.EstimatedDocumentCount(t.Context())
				stack.Check(t, err)
				return int(n)
			},
			digest: func() (d digest) {
				for _, document := range documents(t, c) {
					d.add(b.hashDocument(t, document, varying))
				}
				return d
			},
			ceiling: func() float64 { return commandRate(t, newCollection(t, b), "insert", "documents", documents(t, c)) },
		}
	}
}

// newCollection returns a collection that is dropped when t ends.
func newCollection(t stack.T, b *bench) *mongo.Collection {
	db, name := b.mongo().Client.Database("bench"), stack.Unique("collection")
	stack.Check(t, db.CreateCollection(t.Context(), name))
	c := db.Collection(name)
	t.Cleanup(func() {
		if err := c.Drop(context.Background()); err != nil {
			t.Logf("dropping %s: %v", name, err)
		}
	})
	return c
}

func documents(t stack.T, c *mongo.Collection) []bson.Raw {
	cursor, err := c.Find(t.Context(), bson.D{}, options.Find().SetBatchSize(100_000))
	stack.Check(t, err)
	var all []bson.Raw
	for cursor.Next(t.Context()) {
		all = append(all, slices.Clone(cursor.Current))
	}
	stack.Check(t, cursor.Err())
	return all
}

// hashDocument covers names, types and values, but not the order of fields: Java's follows a hash table.
func (b *bench) hashDocument(t stack.T, document bson.Raw, varying []string) (sum uint64) {
	fields, err := document.Elements()
	stack.Check(t, err)
	for _, field := range fields {
		value := field.Value()
		var content uint64
		switch {
		case slices.Contains(varying, field.Key()):
		case value.Type == bson.TypeEmbeddedDocument, value.Type == bson.TypeArray:
			content = b.hashDocument(t, value.Value, nil)
		default:
			content = b.hash(value.Value)
		}
		typeAndName := field[:len(field)-len(value.Value)]
		sum += b.combine(b.hash(typeAndName), content)
	}
	return sum
}

// commandRate times a bare loop of write commands that are encoded beforehand.
func commandRate(t stack.T, c *mongo.Collection, name, list string, all []bson.Raw) float64 {
	const writers, commandBytes = 4, 1 << 20
	var commands []bson.Raw
	for batch := range slices.Chunk(all, commandBytes/len(all[0])+1) {
		command, err := bson.Marshal(bson.D{{Key: name, Value: c.Name()}, {Key: list, Value: batch}})
		stack.Check(t, err)
		commands = append(commands, command)
	}
	var group errgroup.Group
	group.SetLimit(writers)
	start := time.Now()
	for _, command := range commands {
		group.Go(func() error { return c.Database().RunCommand(t.Context(), command).Err() })
	}
	stack.Check(t, group.Wait())
	return float64(len(all)) / time.Since(start).Seconds()
}
