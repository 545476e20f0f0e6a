package zone

import (
	"testing"
	"time"
)

func TestNamesAndJavasOffsetsAreRead(t *testing.T) {
	for name, want := range map[string]string{
		"UTC": "+00:00", "GMT": "+00:00", "Asia/Shanghai": "+08:00", "GMT+8": "+08:00", "GMT+0800": "+08:00", "GMT-3:30": "-03:30", "+05:45": "+05:45",
		"Shanghai": "", "GMT+": "",
	} {
		got := ""
		if location, err := Parse(name); err == nil {
			got = time.Unix(1700000000, 0).In(location).Format("-07:00")
		}
		if got != want {
			t.Errorf("%s is at %q, want %q", name, got, want)
		}
	}
}
