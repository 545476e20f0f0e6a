package tdengine

import (
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
)

func TestURLsLeadToTheAdapter(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:TAOS://db.example:6030":                           "http://db.example:6041/ root taosdata ",
		"jdbc:TAOS-RS://db.example:7041/Power":                  "http://db.example:7041/ root taosdata power",
		"jdbc:TAOS-WS://[::1]?user=u&password=p%41&useSSL=true": "https://[::1]:6041/ u p%41 ",
		"jdbc:TAOS://:/":                                        "invalid",
		"jdbc:TAOS-WS://a:6041,b:6041":                          "invalid",
		"jdbc:TAOS-RS://a/my.db":                                "invalid",
		"jdbc:TAOS-RS://a?token=x":                              "invalid",
		"http://db.example:6041":                                "invalid",
	} {
		settings := connector.NewSettings(map[string]string{"connection.url": url}, connector.Files{})
		c := ReadConnection(settings)
		got := c.adapter.String() + " " + c.user + " " + c.password + " " + c.Database
		if len(settings.Problems()) > 0 {
			got = "invalid"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestDatabaseNamesStayNames(t *testing.T) {
	for text, want := range map[string]string{"My-Topic": "my-topic", "`Power`": "Power", "a.b": "", "a`b": "", "a'; drop database b": "", "``": ""} {
		if got, err := DatabaseName(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestCountsAndTimesAreInverse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		precision, count := rapid.SampledFrom([]Precision{Millis, Micros, Nanos}).Draw(t, "precision"), rapid.Int64Range(-9e18, 9e18).Draw(t, "count")
		if got := precision.Count(precision.Time(count)); got != count {
			t.Fatalf("got %d", got)
		}
	})
}

func FuzzReadBlock(f *testing.F) {
	block := make([]byte, blockHeaderSize+2*blockTypeSize)
	binary.LittleEndian.PutUint32(block[blockRowsAt:], 1)
	block = slices.Concat(block, []byte{4, 0, 0, 0, 6, 0, 0, 0}, []byte{0, 7, 0, 0, 0}, []byte{0, 0, 0, 0, 4, 0, 'a', 0, 0, 0})
	rows, err := readBlock(block, []Column{{"n", Int}, {"s", NChar}})
	if err != nil || !connector.Array(rows[0]).Equal(connector.Array([]connector.Value{connector.Int32(7), connector.String("a")})) {
		f.Fatalf("got %v, %v", rows, err)
	}
	for end := range len(block) + 1 {
		f.Add(block[:end], byte(Int), byte(NChar))
	}
	f.Fuzz(func(t *testing.T, block []byte, first, second byte) {
		columns := []Column{{"a", Type(first)}, {"b", Type(second)}}
		rows, _ := readBlock(block, columns)
		for _, row := range rows {
			for i, cell := range row {
				if !cell.IsNull() && cell.Kind() != columns[i].Type.Traits().Kind {
					t.Fatalf("%v in a column of type %d", cell, columns[i].Type)
				}
			}
		}
	})
}
