package tdenginetest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/tdengine/tdenginetest"
)

// These hold the fake to the real server, when they are run against that.

func TestRefusals(t *testing.T) {
	server := tdenginetest.Start(t)
	db := server.NewDatabase(t, "precision 'ns' vgroups 1 buffer 3")
	const good = "m,t=a v=1 1700000000000000000"
	if err := server.Write(db, good); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"m,t=a v=1i8 1700000000000000001":  `"[0x3002] Invalid data format"`,
		"m,t=a v=x 1700000000000000001":    "[0x203] smlParseValue error:x",
		`m,t=a s="x 1700000000000000001`:   "[0x3002] unbalanced quotes:",
		"garbage here 1700000000000000001": "[0x3002] invalid data:",
		"garbage 1700000000000000001":      "[0x21f]",
		"m,t=a v=1 5":                      "[0x60b]",
		good + "\n\n" + good:               "[0x20a]",
	} {
		if err := server.Write(db, line); err == nil || !strings.Contains(err.Error(), "HTTP 500") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
	if err := server.Write(db+"x", good); err == nil || !strings.Contains(err.Error(), "[0x388]") {
		t.Errorf("a missing database: %v", err)
	}
}

func TestPointsFinerThanTheDatabaseOverwriteEachOtherInSilence(t *testing.T) {
	server := tdenginetest.Start(t)
	db := server.NewDatabase(t, "vgroups 1 buffer 3")
	for _, line := range []string{"m,t=a v=1,w=1 1700000000000000001", "m,t=a v=2 1700000000000000002"} {
		if err := server.Write(db, line); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := server.Rows(t, "select * from "+db+".m"), []string{"2023-11-14T22:13:20.000Z|2|1|a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
