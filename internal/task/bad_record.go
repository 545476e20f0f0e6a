package task

import (
	"fmt"

	"github.com/millrace/millrace/connector"
)

// stage is where a record went bad, under Kafka Connect's name for it.
type stage string

const (
	stageKey       stage = "KEY_CONVERTER"
	stageValue     stage = "VALUE_CONVERTER"
	stageHeader    stage = "HEADER_CONVERTER"
	stageTransform stage = "TRANSFORMATION"
	stagePut       stage = "TASK_PUT"
	stagePoll      stage = "TASK_POLL"
	stageProduce   stage = "KAFKA_PRODUCE"
)

// badRecord is why one record cannot go on.
type badRecord struct {
	stage stage
	class string // of the plugin that refused it
	cause error
}

func (b *badRecord) Error() string {
	return fmt.Sprintf("stage %s (%s): %v", b.stage, b.class, b.cause)
}

// refusal is the error that ends a task at a bad record, which is at place.
func (t *task) refusal(place string, bad *badRecord) error {
	cure := "set errors.tolerance=all"
	if t.Plan.Sink != nil && t.Plan.Sink.DeadLetters.Topic == "" {
		cure += ", and errors.deadletterqueue.topic.name to keep them"
	}
	if t.Plan.Errors.Tolerant {
		cure = "change the connector's own setting for such errors"
	}
	return connector.Permanent(fmt.Errorf("bad record at %s, %w\nTo go on past bad records, %s.", place, bad, cure))
}

// skip counts and logs a bad record that the task goes on without. Without
// errors.log.enable only the first is logged. describe returns its content.
func (t *task) skip(place fmt.Stringer, bad *badRecord, describe func() string) {
	t.meter.Skipped(1)
	log := func(message string) {
		attributes := []any{"at", place.String(), "stage", bad.stage, "class", bad.class, "error", bad.cause}
		if t.Plan.Errors.Log && t.Plan.Errors.LogRecords {
			attributes = append(attributes, "record", describe())
		}
		t.Task.Log.Error(message, attributes...)
	}
	if t.Plan.Errors.Log {
		log("skipped a bad record")
		return
	}
	t.skipOnce.Do(func() { log("skipped a bad record; set errors.log.enable=true to log the later ones too") })
}

// bound is the place of a source's record: the topic that it was meant for.
type bound string

func (b bound) String() string {
	if b == "" {
		return "the source"
	}
	return "topic " + string(b)
}

func content(key, value []byte) string { return fmt.Sprintf("key %.200q, value %.2000q", key, value) }
