package main

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
)

// A pipeline is one connector config, its input, and a way to judge what it delivers.
type pipeline struct {
	name, title string
	// records is sized so that Millrace works for at least a second and Java for a few.
	records int
	config  stack.Props
	// example names a file in examples/ that config is laid over.
	example string
	// tunings are tried on Java beside its defaults. Each must leave the same data.
	tunings []tuning
	// pinned is laid over config and over any tuning.
	pinned stack.Props
	// javaPlugin, if set, builds a plugin that Java needs, and returns its folder's parent and the
	// settings that use it.
	javaPlugin func(t stack.T) (path string, config stack.Props)

	// A sink has record, which returns the i-th record of its topic. A source has fill, which stores
	// n records where it will read them, and returns the settings that point there.
	record func(i int) *kgo.Record
	fill   func(t stack.T, b *bench, n int) stack.Props
	layout
	// overhead, if set, says that a record costs its bytes and so many more.
	overhead int
	// merges says that a key's overwrites cost the destination next to nothing.
	merges bool
	// spoiled, if set, picks the records that never arrive.
	spoiled func(i int) bool
	// into returns a new, empty destination that is removed when t ends.
	into func(t stack.T, b *bench) destination
}

type tuning struct {
	name   string
	config stack.Props
}

// A destination is where one run delivers.
type destination struct {
	// config points the connector here.
	config stack.Props
	// count is polled during the run, so it must be cheap.
	count func() int
	// digest reads everything that has arrived.
	digest func() digest
	// ceiling, if there is one, returns the rate at which a bare loop delivers the same data again.
	ceiling func() float64
	// server, if there is one, is frozen to stall the destination.
	server *stack.Process
}

// everydayPipelines include those that need -plugins.
func everydayPipelines() []pipeline {
	return slices.Concat(pipelines(), searchPipelines(), jdbcSourcePipelines())
}

func pipelines() []pipeline {
	return slices.Concat([]pipeline{
		{
			name: "tutorial", title: "MongoDB tutorial's sink", records: 80_000,
			example: "mongodb/sink.json", tunings: []tuning{tunedConsumer()},
			record: user, into: collection("_insertedTS", "_modifiedTS"),
		},
		{
			name: "mongodb-300b", title: "MongoDB sink, 300 B JSON", records: 200_000,
			config: mongoSink(), tunings: insertTunings(),
			record: order(300), into: collection("_id"),
		},
		{
			name: "mongodb-5kb", title: "MongoDB sink, 5 KB JSON", records: 20_000,
			config: mongoSink(), tunings: insertTunings(),
			record: order(5000), into: collection("_id"),
		},
		{
			name: "transforms", title: "Three transforms into MongoDB", records: 200_000,
			config: stack.Merge(mongoSink(), threeTransforms()), tunings: insertTunings(),
			record: order(300), into: collection("_id"),
		},
		{
			name: "file-sink", title: "File sink", records: 2_000_000,
			config: lines("FileStreamSinkConnector"), tunings: []tuning{tunedConsumer()},
			record: order(300), into: file(300),
		},
		{
			name: "file-source", title: "File source", records: 1_500_000,
			config: lines("FileStreamSourceConnector"), tunings: []tuning{tunedProducer()},
			fill: fillFile(order(300)), into: topic,
		},
	}, mongoDBPipelines(), jdbcPipelines())
}

const (
	stringConverter = "org.apache.kafka.connect.storage.StringConverter"
	jsonConverter   = "org.apache.kafka.connect.json.JsonConverter"
)

func lines(class string) stack.Props {
	return stack.Props{
		"connector.class": "org.apache.kafka.connect.file." + class,
		"key.converter":   stringConverter,
		"value.converter": stringConverter,
	}
}

func mongoSink() stack.Props {
	return stack.Props{
		"connector.class":                "com.mongodb.kafka.connect.MongoSinkConnector",
		"tasks.max":                      "2",
		"key.converter":                  stringConverter,
		"value.converter":                jsonConverter,
		"value.converter.schemas.enable": "false",
	}
}

func threeTransforms() stack.Props {
	const apache = "org.apache.kafka.connect.transforms."
	return stack.Props{
		"transforms":                    "rename,mask,stamp",
		"transforms.rename.type":        apache + "ReplaceField$Value",
		"transforms.rename.renames":     "customer:buyer",
		"transforms.rename.exclude":     "paid",
		"transforms.mask.type":          apache + "MaskField$Value",
		"transforms.mask.fields":        "email",
		"transforms.stamp.type":         apache + "InsertField$Value",
		"transforms.stamp.offset.field": "offset",
	}
}

func tunedConsumer() tuning {
	return tuning{"tuned", stack.Props{
		"consumer.override.max.poll.records":          "5000",
		"consumer.override.max.partition.fetch.bytes": "4194304",
		"consumer.override.receive.buffer.bytes":      "-1",
	}}
}

func tunedProducer() tuning {
	return tuning{"tuned", stack.Props{
		"producer.override.batch.size":                            "524288",
		"producer.override.linger.ms":                             "20",
		"producer.override.enable.idempotence":                    "true",
		"producer.override.max.in.flight.requests.per.connection": "5",
		"producer.override.send.buffer.bytes":                     "-1",
	}}
}

// insertTunings suit a MongoDB sink whose ids are all new.
func insertTunings() []tuning {
	insert := stack.Props{
		"writemodel.strategy": "com.mongodb.kafka.connect.sink.writemodel.strategy.InsertOneDefaultStrategy",
	}
	return []tuning{{"inserts", insert}, {"tuned, inserts", stack.Merge(tunedConsumer().config, insert)}}
}
