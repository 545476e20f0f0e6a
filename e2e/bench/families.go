package main

import (
	"errors"
	"net/http"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/mongodb"
)

func families() []family {
	return []family{
		{"file-sink", "File sink", 400_000, fileSinkOn},
		{"mongodb-sink", "MongoDB sink", 60_000, mongoSinkOn},
		{"postgresql-sink", "PostgreSQL sink", 50_000, sqlSinkOn((*bench).postgres)},
		{"mysql-sink", "MySQL sink", 30_000, sqlSinkOn((*bench).mysql)},
		{"opensearch-sink", "OpenSearch sink", 25_000, searchSinkOn},
		{"file-source", "File source", 300_000, fileSourceOn},
		{"mongodb-source", "MongoDB copy", 70_000, mongoSourceOn("mongodb-copy", fillWith)},
		{"mongodb-stream", "MongoDB change stream", 50_000, mongoSourceOn("mongodb-stream", fillOplogWith)},
		{"postgresql-source", "PostgreSQL source", 70_000, sqlSourceOn}, // Java holds the whole result in its heap.
	}
}

// named returns the everyday pipeline that a family starts from.
func named(name string) pipeline {
	for _, p := range everydayPipelines() {
		if p.name == name {
			return p
		}
	}
	panic("no pipeline is named " + name)
}

// suitsSource reports whether the input differs in the records alone, or in where they are.
func (in input) suitsSource() bool { return in.layout == layout{} && in.badShare == 0 }

func fileSinkOn(in input) (pipeline, bool) {
	p := named("file-sink")
	p.record, p.into = in.keyed(in.shape.JSON), file(len(in.shape.JSON(0)))
	return p, !in.hotKey && !in.distant && !in.crowded && in.badShare == 0
}

func fileSourceOn(in input) (pipeline, bool) {
	p := named("file-source")
	p.fill, p.overhead = fillFile(in.keyed(in.shape.JSON)), 150
	return p, in.suitsSource() && !in.distant
}

func mongoSinkOn(in input) (pipeline, bool) {
	p := named("mongodb-300b")
	p.record = in.keyed(in.shape.JSON)
	if !in.hotKey {
		return p, true
	}
	const strategies = "com.mongodb.kafka.connect.sink."
	p.config = stack.Merge(p.config, stack.Props{
		"transforms": "id", "transforms.id.type": "org.apache.kafka.connect.transforms.HoistField$Key", "transforms.id.field": "_id",
		"document.id.strategy": strategies + "processor.id.strategy.ProvidedInKeyStrategy",
	})
	p.pinned = stack.Props{"writemodel.strategy": strategies + "writemodel.strategy.ReplaceOneDefaultStrategy"}
	p.into = func(t stack.T, b *bench) destination {
		to := collection()(t, b)
		c := b.mongo().Client.Database(to.config["database"]).Collection(to.config["collection"])
		return overwritten(to, func() int64 {
			document, err := c.FindOne(t.Context(), bson.D{}).Raw()
			if errors.Is(err, mongo.ErrNoDocuments) {
				return 0
			}
			stack.Check(t, err)
			return document.Lookup("id").AsInt64()
		})
	}
	return p, true
}

// overwritten counts by the id in a destination's only record, which is zero until there is one.
func overwritten(to destination, id func() int64) destination {
	to.count, to.ceiling = func() int { return int(max(0, id()-shape.FirstID+1)) }, nil
	return to
}

func searchSinkOn(in input) (pipeline, bool) {
	p := named("opensearch-keyed")
	p.record, p.merges = in.keyed(in.shape.JSON), true
	if in.hotKey {
		p.config = stack.Merge(p.config, stack.Props{
			"transforms": "index", "transforms.index.type": "org.apache.kafka.connect.transforms.RegexRouter",
			"transforms.index.regex": ".*", "transforms.index.replacement": "hot",
		})
		p.into = func(t stack.T, b *bench) destination {
			return overwritten(searchIndex(t, b), func() int64 {
				var document struct{ ID int64 }
				api := stack.REST{URL: b.search().URL}
				if reply := api.Do(t, http.MethodGet, "/hot/_source/hot?_source_includes=id", nil); reply.Status == http.StatusOK {
					reply.Decode(t, &document)
				}
				return document.ID
			})
		}
	}
	return p, in.shape.Flat() // An index takes 20 levels.
}

func mongoSourceOn(name string, fill func(stack.T, *bench, int, func(int) bson.Raw) stack.Props) func(input) (pipeline, bool) {
	return func(in input) (pipeline, bool) {
		p := named(name)
		p.overhead = 1500
		p.fill = func(t stack.T, b *bench, n int) stack.Props {
			return fill(t, b, n, func(i int) bson.Raw {
				document, err := mongodb.ParseDocument(strings.Replace(string(in.shape.JSON(i)), `"id"`, `"_id"`, 1))
				stack.Check(t, err)
				return document.Data
			})
		}
		return p, in.suitsSource()
	}
}
