package datagen

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/connector"
)

type stored map[string]any

func (s stored) Offset(map[string]any) map[string]any { return s }
func (stored) Positions() []connector.Position        { return nil }

func settings(t testing.TB, values map[string]string) *connector.Settings {
	t.Helper()
	files, err := connector.AllowFiles(os.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]string{"kafka.topic": "t", "max.interval": "0", "random.seed": "7"}
	maps.Copy(all, values)
	return connector.NewSettings(all, files)
}

func open(t testing.TB, values map[string]string, task int, offset stored) connector.Source {
	t.Helper()
	s := settings(t, values)
	config := Plugin().Source(s)
	if problems := s.Problems(); problems != nil {
		t.Fatal(problems)
	}
	source, err := config.Open(t.Context(), connector.Task{ID: task}, offset)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// run makes records until the task has made the given number in all.
func run(t testing.TB, values map[string]string, iterations, task int, offset stored) ([]connector.Record, stored) {
	t.Helper()
	values = maps.Clone(values)
	values["iterations"] = fmt.Sprint(iterations)
	source := open(t, values, task, offset)
	var records []connector.Record
	for {
		batch := connector.SourceBatch{Arena: &connector.Arena{}}
		err := source.Read(t.Context(), &batch)
		records = append(records, batch.Records...)
		for _, position := range batch.Positions {
			offset = position.Offset
		}
		if errors.Is(err, io.EOF) {
			return records, offset
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func withField(fieldType string) map[string]string {
	return map[string]string{"schema.string": `{"type":"record","name":"r","fields":[{"name":"f","type":` + fieldType + `}]}`}
}

func TestUsersHaveJavasShapeKeyAndHeaders(t *testing.T) {
	records, offset := run(t, map[string]string{"quickstart": "Users"}, 5000, 1, nil)
	shape := regexp.MustCompile(`^struct \[\{registertime int64\(1[45]\d{11}\)\} \{userid "User_[1-9]"\} \{regionid "Region_[1-9]"\} \{gender "(MALE|FEMALE|OTHER)"\}\]$`)
	for i, r := range records {
		if !shape.MatchString(r.Value.String()) || r.Value.Schema.Name != "ksql.users" || !r.Key.Equal(r.Value.Fields()[1].Value) {
			t.Fatalf("record %d is %v with key %v", i, r.Value, r.Key)
		}
		want := fmt.Sprintf("[{task.generation int64(0) []} {task.id int64(1) []} {current.iteration int64(%d) []}]", i)
		var got []string
		for _, h := range r.Headers {
			got = append(got, fmt.Sprintf("{%s %v %v}", h.Name, h.Value, h.Raw))
		}
		if fmt.Sprint(got) != want {
			t.Fatalf("headers are %v, want %v", got, want)
		}
	}
	if len(records) != 5000 || offset[currentIteration] != int64(5000) || offset[taskGeneration] != int64(1) {
		t.Errorf("%d records, offset %v", len(records), offset)
	}
}

func TestEveryQuickstartResumesWithNoRepeatAndFitsItsSchema(t *testing.T) {
	for name := range quickstartKeys {
		t.Run(name, func(t *testing.T) {
			values := map[string]string{"quickstart": name}
			whole, end := run(t, values, 200, 0, nil)
			first, offset := run(t, values, 77, 0, nil)
			second, _ := run(t, values, 200, 0, offset)
			if again, _ := run(t, values, 200, 0, end); len(first)+len(second) != 200 || len(again) != 0 {
				t.Fatalf("made %d and %d records, and %d after the end", len(first), len(second), len(again))
			}
			schema := Plugin().Source(settings(t, values)).(*config).schema
			for i, r := range append(first, second...) {
				if !r.Value.Equal(whole[i].Value.Value) || r.Key.IsNull() {
					t.Fatalf("record %d is %v with key %v, want %v", i, r.Value, r.Key, whole[i].Value)
				}
				if _, err := schema.Append(nil, r.Value); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func TestTasksAndUnseededRunsDiffer(t *testing.T) {
	seen := map[string]bool{}
	for task, seed := range []string{"7", "7", "", ""} {
		records, _ := run(t, map[string]string{"quickstart": "users", "random.seed": seed}, 1, min(task, 1), nil)
		seen[records[0].Value.String()] = true
	}
	if len(seen) != 4 {
		t.Errorf("four runs made only %v", seen)
	}
}

func TestArgumentsShapeValues(t *testing.T) {
	for fieldType, want := range map[string]string{
		`"int","arg.properties":{"iteration":{"start":1,"restart":6,"step":2}}`:                                    `^int32\(1\) int32\(3\) int32\(5\) int32\(2\) `,
		`"long","arg.properties":{"iteration":{"start":2,"restart":-1,"initial":1}}`:                               `^int64\(1\) int64\(0\) int64\(2\) `,
		`"long","arg.properties":{"iteration":{"start":9007199254740993}}`:                                         `^int64\(9007199254740993\) `,
		`"double","arg.properties":{"iteration":{"start":0,"restart":1,"step":0.5}}`:                               `^float64\(0\) float64\(0.5\) float64\(0\) `,
		`"boolean","arg.properties":{"iteration":{"start":false}}`:                                                 `^(false true )+$`,
		`"string","arg.properties":{"iteration":{"start":9},"prefix":"<","suffix":">"}`:                            `^"<9>" "<10>" `,
		`"boolean","arg.properties":{"odds":1}`:                                                                    `^(true )+$`,
		`"int","arg.properties":{"range":{"min":-1,"max":1}}`:                                                      `^(int32\((-1|0)\) )+$`,
		`"float","arg.properties":{"range":{"min":2,"max":3}}`:                                                     `^(float32\(2\.\d+\) )+$`,
		`"int","logicalType":"date","arg.properties":{"options":[19000]}`:                                          `^(date\(19000\) )+$`,
		`"bytes","logicalType":"decimal","precision":4,"scale":2,"arg.properties":{"range":{"min":-2,"max":-1.1}}`: `^(decimal\(-(1[1-9]\d|200)e-2\) )+$`,
		`"bytes","arg.properties":{"length":2}`:                                                                    `^(bytes\(\w{4}\) )+$`,
		`"string"`:                                                                                                 `^("\w{8,15}" )+$`,
		`"fixed","name":"x","size":3`:                                                                              `^(bytes\(\w{6}\) )+$`,
		`"enum","name":"e","symbols":["A","B"]`:                                                                    `^("[AB]" )+$`,
		`"array","items":["null","int","boolean"],"arg.properties":{"length":1}`:                                   `^(\[(null|struct \[\{int \S+\} \{boolean \w+\}\])\] )+$`,
		`"map","values":"null","arg.properties":{"length":5,"keys":{"options":["k"]}}`:                             `^(map \[\{k null\}\] )+$`,
		`"record","name":"p","fields":[{"name":"a","type":"long"}],"arg.properties":{"options":[{"a":1}]}`:         `^(struct \[\{a int64\(1\)\}\] )+$`,
	} {
		records, _ := run(t, withField(`{"type":`+fieldType+`}`), 200, 0, nil)
		var got strings.Builder
		for _, r := range records {
			got.WriteString(r.Value.Fields()[0].Value.String() + " ")
		}
		if !regexp.MustCompile(want).MatchString(got.String()) {
			t.Errorf("%s made %.200s", fieldType, got.String())
		}
	}
}

func TestStringsMatchTheirRegexAndLength(t *testing.T) {
	for _, c := range []struct {
		regex, length string
		want          span
	}{
		{`[a-f]{2}-\d+(x|yz)?`, "null", span{4, 14}},
		{`^[^a-z].\.é*$`, "null", span{3, 11}},
		{`((a*)*b*)*`, "null", span{0, longestFreeMatch}},
		{`[a-z]*`, "1000", span{1000, 1000}},
		{`(a|bbbbbb)c{1,3}`, `{"min":7}`, span{7, 9}},
		{`[а-я]{5,}[0-9]+`, `{"max":9}`, span{6, 8}},
	} {
		records, _ := run(t, withField(fmt.Sprintf(`{"type":"string","arg.properties":{"regex":%q,"length":%s}}`, c.regex, c.length)), 200, 0, nil)
		whole := regexp.MustCompile("^(?:" + c.regex + ")$")
		for _, r := range records {
			text := r.Value.Fields()[0].Value.Text()
			if n := utf8.RuneCountInString(text); !whole.MatchString(text) || n < c.want.least || n > c.want.most {
				t.Fatalf("%s with length %s made %q", c.regex, c.length, text)
			}
		}
	}
}

func TestSchemaFileMayHaveCommentsAndBeSavedOnWindows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "links.avsc")
	text := "\ufeff// links\r\n{\"type\":\"record\", /* \" */ \"name\":\"r\",\"fields\":[\r\n" +
		`{"name":"url","type":{"type":"string","arg.properties":{"options":["http://a/*b*/"]}}}]}` + "\r\n\r\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	records, _ := run(t, map[string]string{"schema.filename": path, "schema.keyfield": "url"}, 1, 0, nil)
	if got := records[0].Key.Text(); got != "http://a/*b*/" {
		t.Errorf("the key is %q", got)
	}
}

func TestBadSettingsNameTheCause(t *testing.T) {
	for want, values := range map[string]map[string]string{
		"exactly one of":                   {"quickstart": "users", "schema.string": "{}"},
		"use one of clickstream, inventor": {"quickstart": "shoes"},
		`no field "id"`:                    {"quickstart": "users", "schema.keyfield": "id"},
		"millrace.files.allowed":           {"schema.filename": "/elsewhere/schema.avsc"},
		"must be record":                   {"schema.string": `"int"`},
		"contains itself":                  withField(`["null","r"]`),
		"field f: range: min must be":      withField(`{"type":"int","arg.properties":{"range":{"min":2,"max":2}}}`),
		"step must lead":                   withField(`{"type":"int","arg.properties":{"iteration":{"start":2,"restart":5,"step":-1}}}`),
		"a file of options":                withField(`{"type":"int","arg.properties":{"options":{"file":"x"}}}`),
		"wants int32":                      withField(`{"type":"int","arg.properties":{"options":["x"]}}`),
		"no string of that length":         withField(`{"type":"string","arg.properties":{"regex":"a{3}","length":2}}`),
		"cannot be a JSON number":          withField(`{"type":"string","arg.properties":{"regex":3}}`),
		"lower its lengths":                withField(`{"type":"array","arg.properties":{"length":9000},"items":{"type":"string","arg.properties":{"length":9000}}}`),
	} {
		s := settings(t, values)
		Plugin().Source(s)
		if got := s.Problems(); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("got %v, want one problem with %q", got, want)
		}
	}
}

func TestRecordsComeAtHalfOfMaxIntervalOnAverage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		run(t, map[string]string{"quickstart": "users", "max.interval": "3000"}, 4000, 0, nil)
		if mean := time.Since(start) / 4000; mean < 1350*time.Millisecond || mean > 1650*time.Millisecond {
			t.Errorf("the mean pause is %v", mean)
		}
	})
}

func FuzzSchemasThatValidateMakeRecords(f *testing.F) {
	f.Add(`{"type":"string","arg.properties":{"regex":"(a|[^b]{2,})*","length":{"min":3}}}`)
	f.Add(`{"type":"map","values":{"type":"long","arg.properties":{"iteration":{"start":1,"step":-3}}}}`)
	f.Add(`{"type":"bytes","logicalType":"decimal","precision":30,"scale":2,"arg.properties":{"range":{"min":1}}}`)
	f.Fuzz(func(t *testing.T, fieldType string) {
		s := settings(t, withField(fieldType))
		if Plugin().Source(s); s.Problems() == nil {
			run(t, withField(fieldType), 3, 0, nil)
		}
	})
}

func BenchmarkUsers(b *testing.B) {
	source := open(b, map[string]string{"quickstart": "users"}, 0, nil)
	batch := connector.SourceBatch{Arena: &connector.Arena{}}
	b.ReportAllocs()
	for made := 0; made < b.N; made += len(batch.Records) {
		batch.Arena.Reset()
		batch.Records, batch.Positions = batch.Records[:0], batch.Positions[:0]
		if err := source.Read(b.Context(), &batch); err != nil {
			b.Fatal(err)
		}
	}
}
