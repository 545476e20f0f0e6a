package registry

import (
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/avro"
)

const orderSchema = `{"type":"record","name":"Order","fields":[
	{"name":"id","type":"long"},{"name":"customer","type":"string"},{"name":"email","type":["null","string"]},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"paid","type":"boolean"},{"name":"total","type":"double"},
	{"name":"tags","type":{"type":"array","items":"string"}},
	{"name":"address","type":{"type":"record","name":"Address","fields":[{"name":"city","type":"string"},{"name":"zip","type":"int"}]}},
	{"name":"note","type":"string"}]}`

// steps calls run with a function that encodes and one that decodes a typical
// record, in each format.
func steps(t testing.TB, run func(name string, step func())) {
	schema, err := avro.Parse(orderSchema, avro.Options{})
	if err != nil {
		t.Fatal(err)
	}
	order := connector.Data{Schema: schema.Connect}
	order.Value, err = schema.Root.Value(map[string]any{
		"id": int64(123456), "customer": "Customer 4711", "email": "customer4711@example.com", "at": int64(1700000000000), "paid": true, "total": 99.95,
		"tags": []any{"gift", "express", "fragile"}, "address": map[string]any{"city": "Rotterdam", "zip": int64(3011)},
		"note": "Please leave the parcel with the neighbours at number twelve if nobody answers the door before noon.",
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	for _, of := range formats {
		c, arena := configure(t, of, connector.RoleValue, fake(t).URL(), nil), &connector.Arena{}
		written, err := c.Encode(ctx, &connector.Arena{}, "t", order)
		check := func(err error) {
			if arena.Reset(); err != nil {
				t.Fatal(err)
			}
		}
		check(err)
		run(of.String()+"/encode", func() { _, err := c.Encode(ctx, arena, "t", order); check(err) })
		run(of.String()+"/decode", func() { _, err := c.Decode(ctx, arena, "t", written); check(err) })
	}
}

func TestARecordTakesNoAllocation(t *testing.T) {
	steps(t, func(name string, step func()) {
		if n := testing.AllocsPerRun(1000, step); n > 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	})
}

func BenchmarkOrder(b *testing.B) {
	steps(b, func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	})
}
