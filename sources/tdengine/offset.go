package tdengine

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/tdengine"
)

// The members of a query's partitions and offsets. The Java connector has all but the last.
const (
	tableKey  = "table"
	millisKey = "timestamp_millisecond"
	nanosKey  = "timestamp_nanosecond" // within the second
	// spansKey holds JSON: for each span of the history, its start, end and tally.
	spansKey = "rows_read"
)

func offsetOf(h history, precision tdengine.Precision) map[string]any {
	var spans [][4]int64
	for _, s := range h.thinned(1, func(span) bool { return true }) {
		spans = append(spans, [4]int64{s.start, s.end, s.rows, s.times})
	}
	text, _ := json.Marshal(spans) // whole numbers always encode
	at := precision.Time(h.end())
	return map[string]any{millisKey: at.UnixMilli(), nanosKey: int64(at.Nanosecond()), spansKey: string(text)}
}

// historyOf is the inverse of [offsetOf]. Where the spans do not lead up to the
// offset's time, Java or a user has set that, and the history begins there.
func historyOf(offset map[string]any, precision tdengine.Precision) (h history, err error) {
	at, err := timeOf(offset)
	if err != nil {
		return nil, err
	}
	var spans [][4]int64
	if text, ok := offset[spansKey].(string); ok {
		if err := json.Unmarshal([]byte(text), &spans); err != nil {
			return nil, fmt.Errorf("the offset's %s is damaged; set the offset without it: %w", spansKey, err)
		}
	}
	for _, s := range spans {
		h = append(h, span{start: s[0], end: s[1], tally: tally{s[2], s[3]}})
	}
	if end := precision.Count(at); h == nil || h.end() != end {
		return history{{start: end, end: end}}, nil
	}
	return h, nil
}

func timeOf(offset map[string]any) (time.Time, error) {
	millis, ok := offset[millisKey].(int64)
	if !ok {
		return time.Time{}, fmt.Errorf("the offset %v needs a whole number in %s", offset, millisKey)
	}
	at := time.UnixMilli(millis)
	if nanos, ok := offset[nanosKey].(int64); ok {
		at = at.Add(time.Duration(nanos) % time.Millisecond)
	}
	return at, nil
}

func (c *config) CheckOffset(position connector.Position) error {
	if position.Offset == nil {
		return nil
	}
	if _, ok := position.Partition[tableKey].(string); !ok || c.subscribe {
		return fmt.Errorf("only a query's offsets can be set, in partitions such as {%q:\"meters\"}; a subscription starts anew under another subscription.group.id", tableKey)
	}
	_, err := historyOf(position.Offset, tdengine.Nanos)
	return err
}
