package opensearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
)

const (
	longestName      = 255
	defaultTimeField = "@timestamp"
	templatePriority = 200
)

// target is where and how the records of one topic are written.
type target struct {
	name       string
	quoted     []byte // the name in JSON
	ids        string
	usesSchema bool
	mapped     bool // a schema has had its chance to give the mapping
	// begun says that a bulk has been written, from which the server could infer the mapping.
	begun atomic.Bool
}

// takesMappingFrom reports whether a record is the first to offer a mapping.
func (t *target) takesMappingFrom(record *connector.Record) bool {
	return t.usesSchema && !t.mapped && record.Value.Schema != nil && record.Value.Schema.Kind.HasFields()
}

// targets creates each index or data stream before its first document.
type targets struct {
	*config
	client client
	log    *slog.Logger

	mu    sync.Mutex
	ready connector.Cache[string, *target] // by topic
}

var errBadName = errors.New(`the name of an index must be in lower case, of up to 255 bytes, hold no space and none of \/*?"<>|,#: and not start with _, - or +`)

func checkName(name string) error {
	if name == "" || name == "." || name == ".." || len(name) > longestName || name != strings.ToLower(name) ||
		strings.ContainsAny(name, `\/*?"<>|,#: `) || strings.ContainsAny(name[:1], "_-+") {
		return errBadName
	}
	return nil
}

// indexName turns a topic into a name as Aiven's connector does.
func indexName(topic string) string {
	name := strings.ToLower(topic)
	name = strings.ReplaceAll(strings.ToValidUTF8(name[:min(len(name), longestName)], ""), ":", "_")
	if name != "" && strings.ContainsAny(name[:1], "_-+") {
		name = name[1:]
	}
	if name == "." || name == ".." {
		return strings.Repeat("dot", len(name))
	}
	return name
}

func (c *config) nameFor(topic string) (string, error) {
	if c.existing != nil {
		name, ok := c.existing[topic]
		if !ok {
			return "", connector.Permanent(fmt.Errorf("topic %q is not in topic.to.existing.resource.mapping; add it there", topic))
		}
		return name, nil
	}
	name := indexName(topic)
	if c.streams && c.prefix != "" {
		name = c.prefix + "-" + name
	}
	if err := checkName(name); err != nil {
		return "", fmt.Errorf("topic %.300q needs another name, from RegexRouter for instance: %w", topic, err)
	}
	return name, nil
}

// of returns a record's target, which then exists.
func (ts *targets) of(ctx context.Context, record *connector.Record) (*target, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t, ok := ts.ready.Get(record.Topic); ok && !t.takesMappingFrom(record) {
		return t, nil
	}
	topic := strings.Clone(record.Topic)
	name, err := ts.nameFor(topic)
	if err != nil {
		return nil, err
	}
	t := &target{name: name, quoted: jsonvalue.AppendString(nil, name), ids: idFromKey, usesSchema: !ts.ignoreSchema.covers(topic)}
	if ts.ignoreKey.covers(topic) {
		t.ids = ts.idStrategy
	}
	var mapping object
	if t.takesMappingFrom(record) {
		mapping, t.mapped = ts.mappingOf(record.Value.Schema, ""), true
	}
	if err := ts.prepare(ctx, name, mapping); err != nil {
		return nil, fmt.Errorf("preparing %s: %w", name, err)
	}
	ts.ready.Put(topic, t)
	return t, nil
}

// prepare creates what is missing. A mapping that is there is never changed.
func (ts *targets) prepare(ctx context.Context, name string, mapping object) error {
	path := "/" + url.PathEscape(name)
	switch found, err := ts.exists(ctx, path); {
	case err != nil:
		return err
	case found:
		return ts.mapIfBlank(ctx, path, mapping)
	case ts.existing != nil:
		return errors.New("it does not exist; create it, or correct topic.to.existing.resource.mapping")
	case ts.streams:
		if err := ts.prepareTemplate(ctx, name, mapping); err != nil {
			return err
		}
		return ts.create(ctx, "/_data_stream"+path, nil)
	case mapping != nil:
		return ts.create(ctx, path, object{"mappings": mapping})
	default:
		return ts.create(ctx, path, nil)
	}
}

func (ts *targets) exists(ctx context.Context, path string) (bool, error) {
	err := ts.client.exchange(ctx, http.MethodHead, path, nil, nil)
	if refusalIn(err).Status == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

// create lets another task be first.
func (ts *targets) create(ctx context.Context, path string, body any) error {
	err := ts.client.exchange(ctx, http.MethodPut, path, body, nil)
	if refusalIn(err).is("resource_already_exists_exception") {
		return nil
	}
	if err == nil {
		ts.log.Info("created in OpenSearch", "path", path)
	}
	return err
}

func (ts *targets) prepareTemplate(ctx context.Context, stream string, mapping object) error {
	path := "/_index_template/" + url.PathEscape(cmp.Or(ts.template, stream+"-connector-data-stream-template"))
	if found, err := ts.exists(ctx, path); found || err != nil {
		return err
	}
	template := object{
		"index_patterns": []string{stream},
		"priority":       templatePriority,
		"data_stream":    object{"timestamp_field": object{"name": ts.time}},
	}
	if mapping != nil { // In the template it outlasts a rollover.
		template["template"] = object{"mappings": mapping}
	}
	return ts.create(ctx, path, template)
}

func (ts *targets) mapIfBlank(ctx context.Context, path string, mapping object) error {
	if mapping == nil {
		return nil
	}
	var indices map[string]struct {
		Mappings object `json:"mappings"`
	}
	if err := ts.client.exchange(ctx, http.MethodGet, path+"/_mapping", nil, &indices); err != nil {
		return err
	}
	for _, index := range indices {
		if len(index.Mappings) > 0 {
			return nil
		}
	}
	return ts.client.exchange(ctx, http.MethodPut, path+"/_mapping", mapping, nil)
}
