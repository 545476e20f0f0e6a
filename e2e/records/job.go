package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/e2e/stack"
)

// job is records to read by one config, transform, and write by another.
type job struct {
	In      stack.Props `json:"in"`
	Out     stack.Props `json:"out"`
	Records []wire      `json:"records"`

	// If Stage is set, that stage is timed over spans of this length.
	Stage string        `json:"stage,omitempty"`
	Span  time.Duration `json:"span,omitempty"`
}

// wire is a record as Kafka holds it.
type wire struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	Timestamp int64    `json:"timestamp"`
	Key       []byte   `json:"key"`
	Value     []byte   `json:"value"`
	Headers   []header `json:"headers"`
}

type header struct {
	Name  string `json:"name"`
	Value []byte `json:"value"`
}

type reply struct {
	Invalid string // what is wrong with the config
	Results []result
	Nanos   float64 // of CPU, for each record
}

// result returns what came of one record; with an invalid config, that error.
func (r reply) result(i int) result {
	if r.Invalid != "" {
		return result{Error: r.Invalid}
	}
	return r.Results[i]
}

// result has neither member if the record was dropped.
type result struct {
	Record *wire
	Error  string
}

const apache = "org.apache.kafka.connect."

// A class is a plugin's name after the common prefix, then its settings as key=value.
type class []string

var (
	plainJSON = class{"json.JsonConverter", "schemas.enable=false"}
	envelopes = class{"json.JsonConverter"}
	text      = class{"storage.StringConverter"}
	rawBytes  = class{"converters.ByteArrayConverter"}
	literals  = class{"storage.SimpleHeaderConverter"}
)

var fixedWidths = []struct {
	name  string
	width int
}{{"BooleanConverter", 1}, {"ShortConverter", 2}, {"IntegerConverter", 4}, {"LongConverter", 8}, {"FloatConverter", 4}, {"DoubleConverter", 8}}

func smt(name string, settings ...string) class {
	return append(class{"transforms." + name}, settings...)
}

func unwrap(settings ...string) class {
	return append(class{"io.debezium.transforms.ExtractNewRecordState"}, settings...)
}

// at returns the class under classKey, and its settings under prefix.
func (c class) at(classKey, prefix string) stack.Props {
	props := stack.Props{classKey: c[0]}
	if !strings.HasPrefix(c[0], "io.") {
		props[classKey] = apache + c[0]
	}
	for _, setting := range c[1:] {
		key, value, _ := strings.Cut(setting, "=")
		props[prefix+key] = value
	}
	return props
}

func converters(key, value, header class) stack.Props {
	return stack.Merge(
		key.at("key.converter", "key.converter."),
		value.at("value.converter", "value.converter."),
		header.at("header.converter", "header.converter."))
}

func chain(transforms ...class) stack.Props {
	props := stack.Props{}
	for i, transform := range transforms {
		alias := fmt.Sprint("t", i)
		props = stack.Merge(props, transform.at("transforms."+alias+".type", "transforms."+alias+"."))
		props["transforms"] = strings.TrimPrefix(props["transforms"]+","+alias, ",")
	}
	return props
}

// filterBy drops the records that a predicate picks.
func filterBy(name string, settings ...string) stack.Props {
	return stack.Merge(chain(smt("Filter", "predicate=p")), stack.Props{"predicates": "p"},
		smt("predicates."+name, settings...).at("predicates.p.type", "predicates.p."))
}

// values returns a record with no key for each value.
func values(texts ...string) []wire {
	records := make([]wire, len(texts))
	for i, value := range texts {
		records[i] = wire{Topic: "orders", Partition: 3, Offset: int64(i), Timestamp: 1342616085126 + int64(i), Value: []byte(value)}
	}
	return records
}

func envelope(schema, payload string) string {
	return `{"schema":` + schema + `,"payload":` + payload + `}`
}

// changeEvent returns a Debezium event for a table of id, name, and city with a default.
func changeEvent(op, before, after string) string {
	row := func(field string) string {
		return `{"type":"struct","fields":[{"type":"int32","field":"id"},{"type":"string","optional":true,"field":"name"},` +
			`{"type":"string","optional":true,"default":"Oslo","field":"city"}],"optional":true,"name":"shop.customers.Value","field":"` + field + `"}`
	}
	return envelope(`{"type":"struct","fields":[`+row("before")+`,`+row("after")+
		`,{"type":"struct","fields":[{"type":"int64","field":"ts_ms"},{"type":"string","field":"table"},`+
		`{"type":"string","optional":true,"name":"io.debezium.data.Enum","version":1,"parameters":{"allowed":"true,false"},"default":"false","field":"snapshot"}],"field":"source"},`+
		`{"type":"struct","fields":[{"type":"string","field":"id"}],"optional":true,"field":"transaction"},`+
		`{"type":"string","field":"op"},{"type":"int64","optional":true,"field":"ts_ms"}],"name":"shop.customers.Envelope","version":2}`,
		`{"before":`+before+`,"after":`+after+`,"source":{"ts_ms":1700000000000,"table":"customers","snapshot":null},"transaction":null,"op":"`+op+`","ts_ms":1700000000123}`)
}
