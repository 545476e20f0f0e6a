package registry

import (
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/internal/fit/fittest"
)

type props = map[string]string

var formats = []sr.SchemaType{sr.TypeAvro, sr.TypeProtobuf, sr.TypeJSON} // in the order of Plugins

func fake(t testing.TB, options ...srfake.Option) *srfake.Registry {
	registry := srfake.New(options...)
	t.Cleanup(registry.Close)
	return registry
}

func configure(t testing.TB, of sr.SchemaType, role connector.Role, url string, more props) connector.Converter {
	t.Helper()
	config := props{"schema.registry.url": url}
	maps.Copy(config, more)
	return connectortest.Configure(t, func(s *connector.Settings) connector.Converter { return Plugins()[of].Converter(s, role) }, config)
}

func seed(t *testing.T, registry *srfake.Registry, subject string, schema sr.Schema) int {
	t.Helper()
	id, _, err := registry.RegisterSchema(subject, schema)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func roundTrip(t testing.TB, c connector.Converter, d connector.Data) (connector.Data, error) {
	arena := &connector.Arena{}
	written, err := c.Encode(t.Context(), arena, "t", d)
	if err != nil {
		return connector.Data{}, err
	}
	return c.Decode(t.Context(), arena, "t", written)
}

// user returns a struct with a new schema pointer each time.
func user() connector.Data {
	return connector.Data{
		Value:  connector.Struct([]connector.Field{{Name: "id", Value: connector.Int64(7)}}),
		Schema: &connector.Schema{Kind: connector.KindStruct, Name: "shop.User", Fields: []connector.SchemaField{{Name: "id", Schema: connector.NewSchema(connector.KindInt64, false)}}},
	}
}

func TestRecordsStartWithTheirSchemasID(t *testing.T) {
	for of, body := range []string{"\x0e", "\x00\x08\x07", `{"id":7}`} {
		c := configure(t, formats[of], connector.RoleValue, fake(t).URL(), nil)
		if got, err := c.Encode(t.Context(), &connector.Arena{}, "t", user()); string(got) != "\x00\x00\x00\x00\x01"+body || err != nil {
			t.Errorf("%s wrote %q, %v", formats[of], got, err)
		}
	}
}

func TestRecordsScalarsAndTombstonesComeBack(t *testing.T) {
	for _, of := range formats {
		more := map[sr.SchemaType]props{sr.TypeProtobuf: {"optional.for.nullables": "true"}}[of]
		c := configure(t, of, connector.RoleValue, fake(t, srfake.WithGlobalCompat(sr.CompatNone)).URL(), more)
		all := []connector.Data{
			{},
			{Value: connector.String("key"), Schema: connector.NewSchema(connector.KindString, true)},
			{Value: connector.Int64(0), Schema: connector.NewSchema(connector.KindInt64, false)},
			{Value: connector.Bytes([]byte{1}), Schema: connector.NewSchema(connector.KindBytes, false)},
		}
		for seed := range uint64(50) {
			all = append(all, fittest.Record(seed, of == sr.TypeProtobuf))
		}
		for _, want := range all {
			if got, err := roundTrip(t, c, want); err != nil || !got.Equal(want.Value) {
				t.Fatalf("%s: %v came back as %v, %v", of, want.Value, got.Value, err)
			}
		}
	}
}

func TestTheRegistryIsAskedOncePerSchema(t *testing.T) {
	registry := fake(t)
	var calls atomic.Int32
	registry.Intercept(func(http.ResponseWriter, *http.Request) bool { return calls.Add(1) < 0 })
	c := configure(t, sr.TypeAvro, connector.RoleValue, registry.URL(), nil)
	for range 10 {
		got, err := roundTrip(t, c, user())
		fittest.Want(t, `{"id":7}`, got, err)
	}
	if calls.Load() != 2 {
		t.Errorf("the registry got %d calls, want one to write and one to read", calls.Load())
	}
}

func TestSubjectsFollowTheStrategy(t *testing.T) {
	for _, of := range formats {
		for subject, strategy := range (props{"t-key": topicStrategy, "shop.User": recordStrategy, "t-shop.User": topicRecordStrategy}) {
			registry := fake(t)
			_, err := roundTrip(t, configure(t, of, connector.RoleKey, registry.URL(), props{"key.subject.name.strategy": strategy}), user())
			if err != nil || !registry.SubjectExists(subject) {
				t.Errorf("%s did not make the subject %s: %v", of, subject, err)
			}
		}
	}
}

func TestWritesWithARegisteredSchemaAndItsReferences(t *testing.T) {
	for of, texts := range [][2]string{
		{`{"type":"record","name":"a.Place","fields":[{"name":"city","type":"string"}]}`, `{"type":"record","name":"a.U","fields":[{"name":"home","type":"Place"}]}`},
		{`syntax = "proto3"; package a; message Place { string city = 1; }`, `syntax = "proto3"; import "a.Place"; message U { a.Place home = 1; }`},
		{`{"type":"object","properties":{"city":{"type":"string"}}}`, `{"type":"object","properties":{"home":{"$ref":"a.Place"}}}`},
	} {
		registry := fake(t)
		seed(t, registry, "place", sr.Schema{Type: formats[of], Schema: texts[0]})
		id := seed(t, registry, "t-value", sr.Schema{Type: formats[of], Schema: texts[1], References: []sr.SchemaReference{{Name: "a.Place", Subject: "place", Version: 1}}})
		for key, value := range (props{"use.latest.version": "true", "use.schema.id": fmt.Sprint(id)}) {
			c := configure(t, formats[of], connector.RoleValue, registry.URL(), props{"auto.register.schemas": "false", key: value})
			got, err := roundTrip(t, c, fittest.Read(t, `{"home":{"city":"Oslo"}}`))
			fittest.Want(t, `{"home":{"city":"Oslo"}}`, got, err)
		}
	}
}

func TestTheLatestVersionIsLookedUpAgainAfterItsTTL(t *testing.T) {
	registry := fake(t, srfake.WithGlobalCompat(sr.CompatNone))
	c := configure(t, sr.TypeAvro, connector.RoleValue, registry.URL(), props{"auto.register.schemas": "false", "use.latest.version": "true", "latest.cache.ttl.sec": "0"})
	for _, version := range [][2]string{{`"long"`, "1"}, {`"double"`, "1.0"}} {
		seed(t, registry, "t-value", sr.Schema{Schema: version[0]})
		got, err := roundTrip(t, c, fittest.Read(t, "1"))
		fittest.Want(t, version[1], got, err)
	}
}

func TestWithNoAutoRegistrationOnlyKnownSchemasAreWritten(t *testing.T) {
	registry := fake(t)
	c := configure(t, sr.TypeAvro, connector.RoleValue, registry.URL(), props{"auto.register.schemas": "false"})
	if _, err := roundTrip(t, c, user()); !connector.IsTransient(err) {
		t.Errorf("a missing subject gave %v", err)
	}
	if _, err := roundTrip(t, configure(t, sr.TypeAvro, connector.RoleValue, registry.URL(), nil), user()); err != nil {
		t.Fatal(err)
	}
	got, err := roundTrip(t, c, user())
	fittest.Want(t, `{"id":7}`, got, err)
	got, err = roundTrip(t, c, fittest.Record(1, false))
	fittest.Want(t, "!does not have the record's schema", got, err)
}

func TestNoFaultOfTheRegistryIsABadRecord(t *testing.T) {
	record := []byte("\x00\x00\x00\x00\x01\x0e")
	for _, c := range []struct {
		status int
		body   string
	}{
		{500, `{"error_code":50001}`}, {503, "<html>"}, {429, ""}, {408, ""}, {401, `{"error_code":401}`}, {403, `{"error_code":40301}`},
		{422, `{"error_code":42205}`}, {404, "no such page"}, {409, "busy"}, {200, "<html>"}, {200, "{}"}, {0, "the connection breaks"},
	} {
		registry := fake(t)
		registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			if c.status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
			return true
		})
		converter := configure(t, sr.TypeAvro, connector.RoleValue, registry.URL(), nil)
		_, readErr := converter.Decode(t.Context(), &connector.Arena{}, "t", record)
		if _, writeErr := roundTrip(t, converter, user()); !connector.IsTransient(readErr) || !connector.IsTransient(writeErr) {
			t.Errorf("%d %s gave %v and %v", c.status, c.body, readErr, writeErr)
		}
		registry.ClearInterceptors()
		got, err := roundTrip(t, converter, user())
		fittest.Want(t, `{"id":7}`, got, err)
	}
}

func TestBadRecordsNameTheCure(t *testing.T) {
	registry := fake(t)
	seed(t, registry, "a", sr.Schema{Schema: `"string"`})
	seed(t, registry, "b", sr.Schema{Schema: `{}`, Type: sr.TypeJSON})
	c := configure(t, sr.TypeAvro, connector.RoleKey, registry.URL(), nil)
	for input, want := range (props{
		`{"plain":"json"}`:         "!set key.converter to the format",
		"":                         "!unknown magic byte",
		"\x00\x00\x00\x00\x09":     "!no schema with id 9; set schema.registry.url",
		"\x00\x00\x00\x00\x02{}":   "!set key.converter to io.confluent.connect.json.JsonSchemaConverter",
		"\x00\x00\x00\x00\x01\x08": "!does not fit its schema, id 1",
		"\x00\xff\xff\xff\xff":     "!no schema with id 4294967295",
	}) {
		got, err := c.Decode(t.Context(), &connector.Arena{}, "t", []byte(input))
		if fittest.Want(t, want, got, err); connector.IsTransient(err) || connector.IsPermanent(err) {
			t.Errorf("%v is not a bad record", err)
		}
	}
}

func TestASchemaThatAsksForEncryptionStopsTheTask(t *testing.T) {
	registry := fake(t)
	seed(t, registry, "t-value", sr.Schema{Schema: `"long"`, SchemaRuleSet: &sr.SchemaRuleSet{DomainRules: []sr.SchemaRule{
		{Name: "hide", Kind: sr.SchemaRuleKindTransform, Mode: sr.SchemaRuleModeWriteRead, Type: "ENCRYPT"},
	}}})
	c := configure(t, sr.TypeAvro, connector.RoleValue, registry.URL(), props{"auto.register.schemas": "false", "use.latest.version": "true"})
	if _, err := roundTrip(t, c, fittest.Read(t, "1")); !connector.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
}

func TestASchemaThatAsksForAnEncryptedPayloadStopsTheTask(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id":1,"schema":"\"long\"","ruleSet":{"encodingRules":[{"name":"hide","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT_PAYLOAD"}]}}`)
	}))
	defer registry.Close()
	c := configure(t, sr.TypeAvro, connector.RoleValue, registry.URL, props{"auto.register.schemas": "false", "use.latest.version": "true"})
	_, writing := c.Encode(t.Context(), &connector.Arena{}, "t", fittest.Read(t, "1"))
	_, reading := c.Decode(t.Context(), &connector.Arena{}, "t", []byte{0, 0, 0, 0, 1, 2})
	if !connector.IsPermanent(writing) || !connector.IsPermanent(reading) {
		t.Errorf("got %v and %v", writing, reading)
	}
}

func TestTheNextURLIsTried(t *testing.T) {
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer broken.Close()
	got, err := roundTrip(t, configure(t, sr.TypeAvro, connector.RoleValue, broken.URL+", "+fake(t).URL(), nil), user())
	fittest.Want(t, `{"id":7}`, got, err)
}

func TestLogins(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, secret, _ := r.BasicAuth()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s-%s","expires_in":3600}`, client, secret)
	}))
	defer issuer.Close()
	const basic = "Basic YW5uOnNlOmNyZXQ=" // ann:se:cret
	for _, c := range []struct {
		header, inURL string
		config        props
	}{
		{basic, "ann:se%3Acret@", nil},
		{basic, "", props{"basic.auth.credentials.source": "USER_INFO", "basic.auth.user.info": "ann:se:cret"}},
		{"Bearer cret", "", props{"bearer.auth.token": "cret"}},
		{"Custom cret", "", props{"request.header.Authorization": "Custom cret"}},
		{"Bearer app-cret", "", props{
			"bearer.auth.credentials.source": "OAUTHBEARER", "bearer.auth.issuer.endpoint.url": issuer.URL,
			"bearer.auth.client.id": "app", "bearer.auth.client.secret": "cret",
		}},
	} {
		for _, accepted := range []string{c.header, "another"} {
			url := strings.Replace(fake(t, srfake.WithAuth(accepted)).URL(), "//", "//"+c.inURL, 1)
			_, err := roundTrip(t, configure(t, sr.TypeAvro, connector.RoleValue, url, c.config), user())
			if refused := accepted != c.header; refused != strings.Contains(fmt.Sprint(err), "check the login") || refused != (err != nil) || strings.Contains(fmt.Sprint(err), "cret") {
				t.Errorf("with %q against %q: %v", c.header, accepted, err)
			}
		}
	}
}

func TestTLSIsVerifiedAgainstTheTrustStore(t *testing.T) {
	server := httptest.NewTLSServer(fake(t).Handler())
	defer server.Close()
	store := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(store, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, config := range map[string]props{"!certificate": nil, `{"id":7}`: {"schema.registry.ssl.truststore.location": store}} {
		got, err := roundTrip(t, configure(t, sr.TypeAvro, connector.RoleValue, server.URL, config), user())
		fittest.Want(t, want, got, err)
	}
}

func TestSettingsThatCannotWorkFailByName(t *testing.T) {
	for key, value := range (props{
		"schema.registry.url": "registry:8081", "value.subject.name.strategy": "com.example.Mine", "rule.executors": "x",
		"basic.auth.credentials.source": "SASL_INHERIT", "bearer.auth.credentials.source": "OAUTHBEARER",
		"generalized.sum.type.support": "true", "schema.registry.ssl.truststore.location": "/outside/ca.jks",
	}) {
		config := props{"schema.registry.url": "http://registry"}
		config[key] = value
		s := connector.NewSettings(config, connector.Files{})
		Plugins()[0].Converter(s, connector.RoleValue)
		if got := s.Problems(); len(got) != 1 || got[0].Key != key {
			t.Errorf("%s=%s gave %v", key, value, got)
		}
	}
}
