package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/wait"
)

const (
	// maxTopicBytes bounds a connector's list of active topics; more are left out.
	maxTopicBytes = 128 << 10
	// topicWriteGap lets topics that come into use together share a write.
	topicWriteGap = 250 * time.Millisecond
)

// topics returns the active topics of a matched connector.
func (r records) topics() []string {
	if r.assignment.TopicResets != r.connector.TopicResets {
		return nil
	}
	return r.assignment.Topics
}

// topicList names one connector's active topics between two resets.
type topicList struct {
	connector, incarnation string
	resets                 int64
}

// topicRecorder adds active topics to assignments, where they outlast the tasks
// that used them.
type topicRecorder struct {
	node *Node
	wake wait.Bell

	mu      sync.Mutex
	pending map[topicList]map[string]string // each topic's id, or "" if it is not to be pinned
}

func (t *topicRecorder) add(list topicList, topic, id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending == nil {
		t.pending = map[topicList]map[string]string{}
	}
	if t.pending[list] == nil {
		t.pending[list] = map[string]string{}
	}
	t.pending[list][topic] = cmp.Or(t.pending[list][topic], id)
	t.wake.Ring()
}

func (t *topicRecorder) run(ctx context.Context) {
	for {
		select {
		case <-t.wake:
		case <-ctx.Done():
			return
		}
		t.mu.Lock()
		pending := t.pending
		t.pending = nil
		t.mu.Unlock()
		for list, topics := range pending {
			if t.write(ctx, list, topics) != nil {
				for topic, id := range topics {
					t.add(list, topic, id)
				}
			}
		}
		wait.Sleep(ctx, topicWriteGap)
	}
}

func (t *topicRecorder) write(ctx context.Context, list topicList, topics map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return modify(ctx, t.node, assignmentPrefix+list.connector, func(a *assignment) (*assignment, error) {
		if a == nil || a.Incarnation != list.incarnation || a.TopicResets > list.resets {
			return a, nil
		}
		if a.TopicResets < list.resets {
			a.Topics, a.TopicIDs, a.TopicResets = nil, nil, list.resets
		}
		size := 0
		for _, topic := range a.Topics {
			size += len(topic) + len(`"",`)
		}
		for topic, id := range a.TopicIDs {
			size += pinBytes(topic, id)
		}
		for topic, id := range topics {
			if i, found := slices.BinarySearch(a.Topics, topic); !found && size < maxTopicBytes {
				a.Topics = slices.Insert(a.Topics, i, topic)
				size += len(topic) + len(`"",`)
			}
			if id != "" && a.TopicIDs[topic] == "" && size < maxTopicBytes {
				if a.TopicIDs == nil {
					a.TopicIDs = map[string]string{}
				}
				a.TopicIDs[topic] = id
				size += pinBytes(topic, id)
			}
		}
		return a, nil
	})
}

// pinBytes is what a topic's id adds to a stored assignment.
func pinBytes(topic, id string) int { return len(topic) + len(id) + len(`"":"",`) }
