package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
)

// An input is one departure from a backlog of plain records, on four partitions, with the other system close by.
type input struct {
	name, title string
	shape       shape.Shape
	layout
	badShare        float64
	hotKey, distant bool
	// crowded gives each partition a task, where a sink has two otherwise.
	crowded bool
	// amount scales the number of records.
	amount float64
}

func inputs() (all []input) {
	for _, s := range shape.All() {
		all = append(all, input{name: s.Name, title: s.Title, shape: s, amount: 1 / s.Cost})
	}
	for _, in := range []input{
		{name: "1-partition", title: "1 partition", amount: 1, layout: layout{partitions: 1}},
		{name: "500-partitions", title: "500 partitions", amount: 1, layout: layout{partitions: 500}},
		{name: "10-tasks", title: "Ten tasks", amount: 2, layout: layout{partitions: 10}, crowded: true},
		{name: "gzip", title: "gzip", amount: 1, layout: layout{codec: kgo.GzipCompression()}},
		{name: "snappy", title: "Snappy", amount: 1, layout: layout{codec: kgo.SnappyCompression()}},
		{name: "lz4", title: "LZ4", amount: 1, layout: layout{codec: kgo.Lz4Compression()}},
		{name: "zstd", title: "zstd", amount: 1, layout: layout{codec: kgo.ZstdCompression()}},
		{name: "hot-key", title: "One hot key", amount: 0.3, layout: layout{partitions: 1}, hotKey: true},
		{name: "1-percent-bad", title: "1% bad", amount: 1, badShare: 0.01},
		{name: "half-bad", title: "50% bad", amount: 0.6, badShare: 0.5},
		{name: "distant", title: "20 ms away", amount: 1, distant: true},
		{name: "tenfold", title: "Ten times the backlog", amount: 10},
	} {
		in.shape = shape.Plain()
		all = append(all, in)
	}
	return all
}

// A family is one connector, which is tried on every input that applies to it.
type family struct {
	name, title string
	// records is how many plain ones make a run.
	records int
	// pipeline returns false for an input that means nothing to this connector.
	pipeline func(input) (pipeline, bool)
}

// inputPipelines are named FAMILY/INPUT. Each family begins with its plain input.
func inputPipelines() (all []pipeline) {
	for _, f := range families() {
		for _, in := range inputs() {
			p, applies := f.pipeline(in)
			if !applies {
				continue
			}
			p.name, p.title = f.name+"/"+in.name, f.title+": "+in.title
			p.records, p.layout = int(float64(f.records)*in.amountFor(p)), in.layout
			if in.badShare > 0 {
				p = spoiled(p, in.badShare)
			}
			if in.crowded {
				p.pinned = stack.Merge(p.pinned, stack.Props{"tasks.max": fmt.Sprint(in.width())})
			}
			if in.distant {
				p = distant(p)
			}
			all = append(all, p)
		}
	}
	return all
}

// amountFor goes by a record's size where that decides its cost, and otherwise by the shape's.
func (in input) amountFor(p pipeline) float64 {
	switch {
	case in.hotKey && p.merges:
		return 10 * in.amount
	case p.overhead == 0:
		return in.amount
	}
	cost := func(s shape.Shape) float64 { return float64(p.overhead + len(s.JSON(0))) }
	return in.amount * in.shape.Cost * cost(shape.Plain()) / cost(in.shape)
}

// keyed returns records with the given values, whose keys are their ids unless one key is hot.
func (in input) keyed(value func(int) []byte) func(int) *kgo.Record {
	return func(i int) *kgo.Record {
		if in.hotKey {
			return kgo.KeySliceRecord([]byte("hot"), value(i))
		}
		return kgo.KeySliceRecord(fmt.Append(nil, shape.FirstID+i), value(i))
	}
}

// spoiled cuts the end off a share of a sink's values, spread evenly over the partitions.
func spoiled(p pipeline, share float64) pipeline {
	whole, every, width := p.record, int(1/share), p.width()
	p.spoiled = func(i int) bool { return i/width%every == 0 }
	p.record = func(i int) *kgo.Record {
		record := whole(i)
		if p.spoiled(i) {
			record.Value = record.Value[:len(record.Value)-2]
		}
		return record
	}
	p.config = stack.Merge(p.config, stack.Props{
		"errors.tolerance": "all", "errors.deadletterqueue.context.headers.enable": "true",
		"errors.deadletterqueue.topic.name": "dead-letters", "errors.deadletterqueue.topic.replication.factor": "1",
	})
	return p
}

// distant puts the system outside Kafka a round trip of 20 ms away.
func distant(p pipeline) pipeline {
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`)
	move := func(t stack.T, config stack.Props) stack.Props {
		moved := stack.Props{}
		for key, value := range config {
			value = strings.Replace(value, "replicaSet=rs0", "directConnection=true", 1)
			moved[key] = address.ReplaceAllStringFunc(value, func(near string) string {
				proxy := stack.StartProxy(t, near)
				proxy.Slow(10 * time.Millisecond)
				return proxy.Addr
			})
		}
		return moved
	}
	if fill := p.fill; fill != nil {
		p.fill = func(t stack.T, b *bench, n int) stack.Props { return move(t, fill(t, b, n)) }
		return p
	}
	into := p.into
	p.into = func(t stack.T, b *bench) destination {
		to := into(t, b)
		to.config = move(t, to.config)
		return to
	}
	return p
}
