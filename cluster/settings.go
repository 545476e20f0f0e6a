package cluster

import (
	"context"
	"fmt"
	"slices"
)

// settingsHistory bounds each list in the settings. The oldest entries go first.
const settingsHistory = 256

// settings is the one record that concerns the whole cluster.
type settings struct {
	header
	// Drained and Leaving list processes, so that both end with a restart.
	Drained   []string   `json:"drained,omitempty"`
	Leaving   []string   `json:"leaving,omitempty"`
	LogLevels []logLevel `json:"log_levels,omitempty"`
}

type logLevel struct {
	Serial int64  `json:"serial"`
	Logger string `json:"logger"`
	Level  string `json:"level"`
}

// eligible returns the leases that may be given tasks. Drained members count
// only when nobody else is left.
func (s *settings) eligible(members []Member) []string {
	var willing, drained []string
	for _, m := range members {
		switch {
		case slices.Contains(s.Leaving, m.Process):
		case slices.Contains(s.Drained, m.Process):
			drained = append(drained, m.Lease)
		default:
			willing = append(willing, m.Lease)
		}
	}
	if len(willing) == 0 {
		return drained
	}
	return willing
}

func (s *settings) lastSerial() int64 {
	if len(s.LogLevels) == 0 {
		return 0
	}
	return s.LogLevels[len(s.LogLevels)-1].Serial
}

func (s *settings) logLevelsSince(earlier *settings) []logLevel {
	i := slices.IndexFunc(s.LogLevels, func(l logLevel) bool { return l.Serial > earlier.lastSerial() })
	if i < 0 {
		return nil
	}
	return s.LogLevels[i:]
}

func appendBounded[T any](list []T, item T) []T {
	list = append(list, item)
	return list[max(0, len(list)-settingsHistory):]
}

func (n *Node) changeSettings(ctx context.Context, change func(*settings)) error {
	return modify(ctx, n, settingsName, func(s *settings) (*settings, error) {
		if s == nil {
			s = &settings{}
		}
		change(s)
		return s, nil
	})
}

// Drain moves all tasks off the member with the given worker id, or with drained
// false lets it have tasks again. It returns before they have moved. A drain ends
// with the member's process. If all members are drained, they run the tasks.
func (n *Node) Drain(ctx context.Context, worker string, drained bool) error {
	var processes []string
	for _, m := range n.Overview().Members {
		if m.Worker == worker {
			processes = append(processes, m.Process)
		}
	}
	if len(processes) == 0 {
		return fmt.Errorf("member %s: %w", worker, ErrNotFound)
	}
	return n.changeSettings(ctx, func(s *settings) {
		for _, process := range processes {
			s.Drained = slices.DeleteFunc(s.Drained, func(p string) bool { return p == process })
			if drained {
				s.Drained = appendBounded(s.Drained, process)
			}
		}
	})
}

// SetLogLevel has every node that is running now, this one too, call its
// [Node.OnLogLevel] function.
func (n *Node) SetLogLevel(ctx context.Context, logger, level string) error {
	if len(logger)+len(level) > MaxRecordBytes/settingsHistory/8 {
		return fmt.Errorf("the logger's name is %w", ErrTooLarge)
	}
	return n.changeSettings(ctx, func(s *settings) {
		s.LogLevels = appendBounded(s.LogLevels, logLevel{Serial: s.lastSerial() + 1, Logger: logger, Level: level})
	})
}

// OnLogLevel sets the function that applies [Node.SetLogLevel] here. It must not block.
func (n *Node) OnLogLevel(apply func(logger, level string)) { n.onLogLevel.Store(&apply) }
