package sqldb

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// misread says how the quick reader departs from the time package, if it does.
func misread(text string) error {
	got, gotOffset, ok := usualTimestamp(text)
	if want, wantOffset, err := anyTimestamp(text); ok && (err != nil || !got.Equal(want) || gotOffset != wantOffset) {
		return fmt.Errorf("%q was read as %v, not %v (%w)", text, got, want, err)
	}
	return nil
}

func TestAUsualTimestampIsReadAsTheTimePackageReadsIt(t *testing.T) {
	texts := rapid.StringMatching(`(0000|1900|2011|2016|2023|9999)-(0[0-4]|1[0-3])-([0-2][0-9]|3[0-2])[ T]([01][0-9]|2[0-4]):(00|59|60):(00|59|60)(\.[0-9]{0,10})?(Z|\+00|\+01)?`)
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(texts, 50, 50).Draw(t, "texts") {
			if err := misread(text); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestWhatDatabasesSendTakesTheQuickReader(t *testing.T) {
	want := time.Date(2024, 2, 29, 23, 59, 58, 120_000_000, time.UTC)
	for text, wantOffset := range map[string]bool{"2024-02-29 23:59:58.12": false, "2024-02-29 23:59:58.12+00": true, "2024-02-29T23:59:58.120000000Z": true} {
		if got, hasOffset, ok := usualTimestamp(text); !ok || !got.Equal(want) || hasOffset != wantOffset {
			t.Errorf("%s was read as %v, %v, %v", text, got, hasOffset, ok)
		}
	}
}

func TestATimestampMayLeaveOutItsSeconds(t *testing.T) {
	want := time.Date(2024, 7, 1, 12, 0, 0, 0, time.UTC)
	for _, text := range []string{"2024-07-01T12:00", "2024-07-01 12:00Z", "2024-07-01T14:00+02:00", "2024-07-01T14:00:00+02:00", "2024-07-01T14:00:00+0200"} {
		if got, _, err := parseTimestamp(text); err != nil || !got.Equal(want) {
			t.Errorf("%s was read as %v, %v", text, got, err)
		}
	}
}

func FuzzTimestamp(f *testing.F) {
	for _, text := range []string{"2023-02-29 12:00:00", "2016-10-16T00:30:00.123456789Z", "2024-12-31 23:59:59.5+00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := misread(text); err != nil {
			t.Fatal(err)
		}
	})
}
