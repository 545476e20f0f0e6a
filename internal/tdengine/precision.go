package tdengine

import (
	"time"

	"github.com/millrace/millrace/connector"
)

// Precision is the unit of a timestamp.
type Precision time.Duration

// The precisions that a database can have.
const (
	Millis = Precision(time.Millisecond)
	Micros = Precision(time.Microsecond)
	Nanos  = Precision(time.Nanosecond)
)

// ReadPrecision declares data.precision. The result is 0 if it is not set.
func ReadPrecision(s *connector.Settings, doc string) Precision {
	return PrecisionNamed(s.OneOf("data.precision", "", doc, []string{"ms", "us", "ns"}))
}

// PrecisionNamed returns the precision that TDengine calls name, or 0.
func PrecisionNamed(name string) Precision {
	return map[string]Precision{"ms": Millis, "us": Micros, "ns": Nanos}[name]
}

// String returns TDengine's name for the precision.
func (p Precision) String() string {
	return map[Precision]string{Millis: "ms", Micros: "us", Nanos: "ns"}[p]
}

func (p Precision) perSecond() int64 { return int64(time.Second) / int64(p) }

// Count returns t in this unit since the Unix epoch, rounded down.
func (p Precision) Count(t time.Time) int64 {
	return t.Unix()*p.perSecond() + int64(t.Nanosecond())/int64(p)
}

// Time is the inverse of [Precision.Count].
func (p Precision) Time(count int64) time.Time {
	return time.Unix(count/p.perSecond(), count%p.perSecond()*int64(p))
}
