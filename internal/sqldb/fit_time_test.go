package sqldb

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// timestampZones include one whose clocks skipped midnight, and one that skipped a whole day.
func timestampZones(t testing.TB) (zones []*time.Location) {
	for _, name := range []string{"UTC", "GMT-3:30", "America/Sao_Paulo", "Pacific/Apia"} {
		zone, err := parseZone(name)
		if err != nil {
			t.Fatal(err)
		}
		zones = append(zones, zone)
	}
	return zones
}

// misread says how the quick reader departs from the time package, if it does.
func misread(text string, zone *time.Location) error {
	got, ok := usualTimestamp(text, zone)
	if want, err := anyTimestamp(text, zone); ok && (err != nil || !got.Equal(want)) {
		return fmt.Errorf("%q in %s was read as %v, not %v (%w)", text, zone, got, want, err)
	}
	return nil
}

func TestAUsualTimestampIsReadAsTheTimePackageReadsIt(t *testing.T) {
	zones := timestampZones(t)
	texts := rapid.StringMatching(`(0000|1900|2011|2016|2023|9999)-(0[0-4]|1[0-3])-([0-2][0-9]|3[0-2])[ T]([01][0-9]|2[0-4]):(00|59|60):(00|59|60)(\.[0-9]{0,10})?(Z|\+00|\+01)?`)
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(texts, 50, 50).Draw(t, "texts") {
			if err := misread(text, rapid.SampledFrom(zones).Draw(t, "zone")); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestWhatDatabasesSendTakesTheQuickReader(t *testing.T) {
	want := time.Date(2024, 2, 29, 23, 59, 58, 120_000_000, time.UTC)
	for _, text := range []string{"2024-02-29 20:29:58.12", "2024-02-29 23:59:58.12+00", "2024-02-29T23:59:58.120000000Z"} {
		if got, ok := usualTimestamp(text, time.FixedZone("", -210*60)); !ok || !got.Equal(want) {
			t.Errorf("%s was read as %v, %v", text, got, ok)
		}
	}
}

func FuzzTimestamp(f *testing.F) {
	for _, text := range []string{"2023-02-29 12:00:00", "2011-12-30 00:00:00", "2016-10-16T00:30:00.123456789Z", "2024-12-31 23:59:59.5+00"} {
		f.Add(text)
	}
	zones := timestampZones(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, zone := range zones {
			if err := misread(text, zone); err != nil {
				t.Fatal(err)
			}
		}
	})
}
