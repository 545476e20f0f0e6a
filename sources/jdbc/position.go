package jdbc

import (
	"fmt"
	"time"
)

// position is the id and timestamp of a row, or as much of them as is known.
type position struct {
	id             int64
	time           time.Time
	hasID, hasTime bool
}

func (p position) equal(other position) bool {
	return p.id == other.id && p.time.Equal(other.time) && p.hasID == other.hasID && p.hasTime == other.hasTime
}

// The members of Java's offsets. The nanoseconds are the second's whole fraction.
const (
	idMember    = "incrementing"
	timeMember  = "timestamp"
	nanosMember = "timestamp_nanos"
)

func (p position) offset() map[string]any {
	offset := map[string]any{}
	if p.hasID {
		offset[idMember] = p.id
	}
	if p.hasTime {
		offset[timeMember], offset[nanosMember] = p.time.UnixMilli(), int64(p.time.Nanosecond())
	}
	return offset
}

func readPosition(offset map[string]any) (p position, err error) {
	for name, value := range offset {
		if _, whole := value.(int64); !whole || name != idMember && name != timeMember && name != nanosMember {
			return p, fmt.Errorf("an offset's members are the whole numbers %s, %s and %s, but it has %.200q: %.200v", idMember, timeMember, nanosMember, name, value)
		}
	}
	p.id, p.hasID = offset[idMember].(int64)
	millis, hasTime := offset[timeMember].(int64)
	if p.hasTime = hasTime; hasTime {
		p.time = time.UnixMilli(millis)
		if nanos, ok := offset[nanosMember].(int64); ok {
			p.time = time.Unix(p.time.Unix(), nanos)
		}
	}
	return p, nil
}
