package jdbc

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/sqldb"
)

// position is the id and timestamp of a row, or as much of them as is known.
type position struct {
	id             int64
	time           time.Time
	skipped        int32 // see [sqldb.Cell]
	hasID, hasTime bool
}

func (p position) equal(other position) bool {
	return p.id == other.id && p.time.Equal(other.time) && p.skipped == other.skipped && p.hasID == other.hasID && p.hasTime == other.hasTime
}

// timestamp returns the time as the row had it.
func (p position) timestamp() sqldb.Cell {
	cell := sqldb.Instant(p.time)
	cell.Skipped = p.skipped
	return cell
}

// The members of Java's offsets. The nanoseconds are the second's whole fraction.
const (
	idMember    = "incrementing"
	timeMember  = "timestamp"
	nanosMember = "timestamp_nanos"
)

// skippedMember is there only after a row whose time the clocks jumped over. Without
// it, the next poll would begin an hour later than that row.
const skippedMember = "millrace.skipped"

func (p position) offset() map[string]any {
	offset := map[string]any{}
	if p.hasID {
		offset[idMember] = p.id
	}
	if p.hasTime {
		offset[timeMember], offset[nanosMember] = p.time.UnixMilli(), int64(p.time.Nanosecond())
	}
	if p.skipped != 0 {
		offset[skippedMember] = int64(p.skipped)
	}
	return offset
}

func readPosition(offset map[string]any) (p position, err error) {
	members := []string{idMember, timeMember, nanosMember, skippedMember}
	for name, value := range offset {
		n, whole := value.(int64)
		if !whole || !slices.Contains(members, name) {
			return p, fmt.Errorf("an offset's members are the whole numbers %s, but it has %.200q: %.200v", strings.Join(members, ", "), name, value)
		}
		if most, bounded := map[string]int64{nanosMember: 1e9 - 1, skippedMember: 24 * 60 * 60}[name]; bounded && (n < 0 || n > most) {
			return p, fmt.Errorf("an offset's %s is from 0 to %d, but it is %d", name, most, n)
		}
	}
	p.id, p.hasID = offset[idMember].(int64)
	millis, hasTime := offset[timeMember].(int64)
	if p.hasTime = hasTime; hasTime {
		p.time = time.UnixMilli(millis)
		if nanos, ok := offset[nanosMember].(int64); ok {
			p.time = time.Unix(p.time.Unix(), nanos)
		}
		skipped, _ := offset[skippedMember].(int64)
		p.skipped = int32(skipped)
	}
	return p, nil
}
