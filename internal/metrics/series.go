package metrics

import (
	"slices"

	dto "github.com/prometheus/client_model/go"
)

// series holds the families of one scrape. They do not go through a registry, whose
// checks and sorting would take most of a scrape's time. So no family may be given
// one set of labels twice.
type series []*dto.MetricFamily

// label is a name and a value, which samples may share.
type label = *dto.LabelPair

func newLabel(name, value string) label { return &dto.LabelPair{Name: &name, Value: &value} }

// sample adds one value to a family. Its labels are in the order of their names.
type sample func(value float64, labels ...label)

func (out *series) gauge(name, help string) sample {
	family := out.family(dto.MetricType_GAUGE, name, help)
	return func(value float64, labels ...label) {
		family.Metric = append(family.Metric, &dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: &value}})
	}
}

func (out *series) counter(name, help string) sample {
	family := out.family(dto.MetricType_COUNTER, name, help)
	return func(value float64, labels ...label) {
		family.Metric = append(family.Metric, &dto.Metric{Label: labels, Counter: &dto.Counter{Value: &value}})
	}
}

func (out *series) histogram(name, help string) func(*dto.Histogram, ...label) {
	family := out.family(dto.MetricType_HISTOGRAM, name, help)
	return func(value *dto.Histogram, labels ...label) {
		family.Metric = append(family.Metric, &dto.Metric{Label: labels, Histogram: value})
	}
}

func (out *series) family(kind dto.MetricType, name, help string) *dto.MetricFamily {
	family := &dto.MetricFamily{Name: &name, Help: &help, Type: &kind}
	*out = append(*out, family)
	return family
}

// filled leaves out the families that have no samples, which no format can carry.
func (out *series) filled() []*dto.MetricFamily {
	return slices.DeleteFunc(*out, func(family *dto.MetricFamily) bool { return len(family.Metric) == 0 })
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
