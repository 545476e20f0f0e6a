package opensearch

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
)

func TestSettingsThatCannotWorkNameTheirKey(t *testing.T) {
	const (
		streamUpsert = "data.stream.enabled=True index.write.method=upsert"
		signed       = "aws.region=r aws.service.signing.name=es"
	)
	for line, key := range map[string]string{
		streamUpsert + " key.ignore=true": "",
		streamUpsert:                      "index.write.method",
		streamUpsert + " key.ignore=true key.ignore.id.strategy=record.key": "index.write.method",
		streamUpsert + " key.ignore=true key.ignore.id.strategy=none":       "index.write.method",

		"connection.url=search:9200":                      "connection.url",
		"connection.url=http://user:hunter2@":             "connection.url",
		"connection.url=search:9200 " + signed:            "",
		"connection.ssl.truststore.location=/outside.jks": "connection.ssl.truststore.location",
		"aws.region=r":                                      "aws.service.signing.name",
		"aws.access_key_id=k " + signed:                     "aws.access_key_id",
		"aws.sts.role.arn=a aws.service.signing.name=es":    "aws.region",
		"connection.username=u connection.password=hunter2": "",

		"connection.username=u connection.password=hunter2 aws.sts.role.arn=a": "connection.username",

		"routing.type=value":                              "routing.type.record.value.path",
		"routing.type.record.value.path=a.b":              "routing.type.record.value.path",
		"routing.type=key data.stream.enabled=true":       "routing.type",
		"data.stream.enabled=true data.stream.prefix=Pct": "data.stream.prefix",

		"routing.type=value routing.type.record.value.path=/a behavior.on.null.values=delete": "routing.type",

		"existing.resource.type=index":                                            "topic.to.existing.resource.mapping",
		"existing.resource.type=index topic.to.existing.resource.mapping=a":       "topic.to.existing.resource.mapping",
		"existing.resource.type=index topic.to.existing.resource.mapping=a:b,a:c": "topic.to.existing.resource.mapping",
		"behavior.on.version.conflict=report":                                     "behavior.on.version.conflict",
		"behavior.on.version.conflict=report errors.deadletterqueue.topic.name=d": "",
	} {
		values := map[string]string{"connection.url": "http://search:9200"}
		for setting := range strings.FieldsSeq(line) {
			key, value, _ := strings.Cut(setting, "=")
			values[key] = value
		}
		s := connector.NewSettings(values, connector.Files{})
		readConfig(s)
		var got []string
		for _, problem := range s.Problems() {
			if got = append(got, problem.Key); strings.Contains(problem.Message, "hunter2") {
				t.Errorf("%s: the message has the password", line)
			}
		}
		if strings.Join(got, ",") != key {
			t.Errorf("%s: got %v; want a problem with %q", line, s.Problems(), key)
		}
	}
}

func TestTopicsBecomeTheNamesThatJavaGives(t *testing.T) {
	for topic, want := range map[string]string{
		"Orders.EU": "orders.eu", "a:b": "a_b", "_a": "a", "+a": "a", ":a": "a", ".": "dot", "..": "dotdot",
		strings.Repeat("a", 300): strings.Repeat("a", 255),
		// A transform may take a topic from a record, and must not reach other indices or paths with it.
		"__a": "", "-": "", "*": "", "a,b": "", "a/_doc": "", "<a-{now}>": "", "__all": "",
	} {
		if got, err := new(config).nameFor(topic); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", topic, got, err, want)
		}
	}
}
