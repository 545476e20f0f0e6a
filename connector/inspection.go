package connector

// Appender is a [SinkConfig] that can tell whether a record ever replaces or
// deletes what another wrote. Any other sink is taken to do so, and a replay then
// holds back the dead letters that a later record may have outdated.
type Appender interface {
	// Appends reports whether, with these settings, records only add to the destination.
	Appends() bool
}

// Previewer is a [SourceConfig] that a preview may open, with no offsets, and
// read without ever calling Ack. Other sources have no preview.
type Previewer interface {
	// Previewable returns what such a read would change or use up, or nil.
	Previewable() error
}

// Rehearser is a [Converter] or a [Previewer] that could write to an outside system.
type Rehearser interface {
	// Rehearse comes before a preview's first call. From then on nothing is written,
	// and what it gives is only looked at.
	Rehearse()
}

// Local is a [SinkConfig] that may write to the files of the node that runs it.
// A replay is then refused on any other node.
type Local interface {
	// Local reports whether, with these settings, it does.
	Local() bool
}

// Positional is a [SinkConfig] that may take a record's place in Kafka for its key.
// A topic that is made anew repeats those places, so the task then fails.
type Positional interface {
	// ReplacesByPosition reports whether a record of the topic replaces what an
	// earlier one with the same partition and offset wrote.
	ReplacesByPosition(topic string) bool
}
