package sqldb

import (
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

func readURL(t testing.TB, allowed, url string) (*Endpoint, *connector.Settings) {
	files, err := connector.AllowFiles(allowed)
	if err != nil {
		t.Fatal(err)
	}
	settings := connector.NewSettings(map[string]string{urlKey: url, "connection.user": "u"}, files)
	return ReadEndpoint(settings, false), settings
}

func TestAURLIsRefusedWithItsCure(t *testing.T) {
	allowed, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(allowed, "link")); err != nil {
		t.Fatal(err)
	}
	const list = "millrace.files.allowed"
	for url, want := range map[string]string{
		"jdbc:postgresql://a,[::1]:5/d?ssl&sslrootcert=" + allowed + "/ca.pem": "",
		"JDBC:MariaDB://me:p%40ss@h/d?useSSL=false":                            "",
		"jdbc:sqlite:file:" + allowed + "/a.db?journal_mode=WAL":               "",
		"jdbc:oracle:thin:@h:1521:x":                                           "jdbc:postgresql: (PostgreSQL), jdbc:mysql: (MySQL), jdbc:sqlite: (SQLite), jdbc:gs: (GridDB)",
		"jdbc:postgresql:d":                                                    "HOST:PORT",
		"jdbc:postgresql://h:port/d":                                           "HOST:PORT",
		"jdbc:postgresql://h/d?sslmode=maybe":                                  "verify-full",
		"jdbc:postgresql://h/d?socketFactory=a.B":                              "Java class",
		"jdbc:postgresql://h/d?password=100%":                                  "%25",
		"jdbc:postgresql://h/d?SSLKEY=" + outside + "/key":                     list,
		"jdbc:mysql://h/d?trustCertificateKeyStoreUrl=file:" + outside + "/ts": list,
		"jdbc:mysql://a,b/d":                                                   "several servers",
		"jdbc:sqlite:" + outside + "/a.db":                                     list,
		"jdbc:sqlite:" + allowed + "/../a.db":                                  list,
		"jdbc:sqlite:" + allowed + "/link/a.db":                                list,
		"jdbc:sqlite::memory:":                                                 "must name a file",
	} {
		_, settings := readURL(t, allowed, url)
		if problems := settings.Problems(); (want == "") != (problems == nil) || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%s: got %v, want %q", url, problems, want)
		}
	}
}

func TestParametersThatDoNothingAreNamedWithoutTheirValues(t *testing.T) {
	e, settings := readURL(t, t.TempDir(), "jdbc:mysql://me:p%40ss@h/d?allowLoadLocalInfile=secret")
	if warnings := fmt.Sprint(settings.Warnings()); !strings.Contains(warnings, "allowLoadLocalInfile") || strings.Contains(warnings, "secret") {
		t.Errorf("the warnings are %s", warnings)
	}
	if e.User != "me" || e.Password != "p@ss" {
		t.Errorf("the login is %s:%s", e.User, e.Password)
	}
}

func TestOnlyARemoteURLThatStatesNoTLSModeIsVerifiedByDefault(t *testing.T) {
	for url, want := range map[string]bool{
		"jdbc:postgresql://h/d":                          true,
		"jdbc:postgresql://localhost,h/d":                true,
		"jdbc:postgresql://LocalHost,[::1],127.0.0.2/d":  false,
		"jdbc:postgresql://localhost.example.com/d":      true,
		"jdbc:postgresql://h/d?ssl=false":                false,
		"jdbc:postgresql://h/d?sslmode=prefer":           false,
		"jdbc:mariadb://h/d":                             true,
		"jdbc:mysql://h/d?useSSL=false":                  false,
		"jdbc:mysql://h/d?verifyServerCertificate=false": false,
	} {
		_, settings := readURL(t, t.TempDir(), url)
		if warnings := fmt.Sprint(settings.Warnings()); strings.Contains(warnings, "states no TLS mode") != want {
			t.Errorf("%s: the warnings are %s", url, warnings)
		}
	}
}

func FuzzURL(f *testing.F) {
	for _, seed := range []string{"jdbc:postgresql://u:p@a:1,[::1]/d?ssl&x=%20", "jdbc:mysql://h/?sessionVariables=a=1", "jdbc:sqlite:file:a?mode=ro"} {
		f.Add(seed)
	}
	allowed := f.TempDir()
	f.Fuzz(func(t *testing.T, url string) {
		if e, settings := readURL(t, allowed, url); settings.Problems() == nil && e.connector == nil {
			t.Error("the URL is neither refused nor usable")
		}
	})
}

func TestAValueComesBackFromItsText(t *testing.T) {
	west, err := parseZone("GMT-3:30")
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]*time.Location{west, time.UTC}).Draw(t, "zone")
		unscaled := new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "digits")), rapid.UintRange(0, 40).Draw(t, "shift"))
		for _, cell := range []Cell{
			{Value: connector.Int64(rapid.Int64().Draw(t, "integer"))},
			{Value: connector.Float32(rapid.Float32().Draw(t, "float32"))},
			{Value: connector.Float64(rapid.Float64().Draw(t, "float64"))},
			{Value: connector.Float64(float64(rapid.Int64Range(-1e17, 1e17).Draw(t, "short")) / math.Pow10(rapid.IntRange(0, 17).Draw(t, "places")))},
			{Value: connector.Float64(math.Copysign(0, -1))},
			{Value: connector.BigDecimal(unscaled, rapid.Int32Range(0, 40).Draw(t, "scale"))},
			{Value: connector.Int(connector.KindDate, rapid.Int64Range(-719162, 2932896).Draw(t, "day"))},
			{Value: connector.Int(connector.KindTime, rapid.Int64Range(0, java.MillisPerDay).Draw(t, "time"))},
			Instant(time.Unix(rapid.Int64Range(-6e10, 2e11).Draw(t, "second"), rapid.Int64Range(0, 1e9-1).Draw(t, "fraction"))),
		} {
			for _, text := range [][]byte{appendScalar(nil, cell, zone), appendPostgresText(nil, cell, zone)} {
				got, err := Fitter{new(connector.Arena), zone}.fromText(text, &Column{Kind: cell.Kind()})
				if err != nil || !got.Equal(cell.Value) || got.Nanos != cell.Nanos || string(got.Bytes()) != string(cell.Bytes()) {
					t.Fatalf("%v was written as %s and read as %v, %v", cell, text, got, err)
				}
			}
		}
	})
}

func TestATextThatIsNoSuchNumberIsRefused(t *testing.T) {
	for _, text := range []string{"", "-", ".", "1.5", "1.2.3", "1-", "128", "18446744073709551617"} {
		if got, err := (Fitter{Arena: new(connector.Arena)}).fromText([]byte(text), &Column{Kind: connector.KindInt8}); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
