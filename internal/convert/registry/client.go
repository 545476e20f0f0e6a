package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace/millrace/connector"
)

// The registry's error codes.
const (
	codeNoSubject     = 40401
	codeNoVersion     = 40402
	codeNoSchema      = 40403
	codeInvalidSchema = 42201
	codeReadOnly      = 42205
)

const latestVersion = -1

var errNoSchema = errors.New("the registry does not have the schema")

// client asks a registry. Its errors are Transient, except for the few answers
// that are about one schema, so that no outage or setting can cost a record.
type client struct {
	connect  func() ([]*sr.Client, error) // one for each URL
	urlKey   string
	loginKey string

	servers []*sr.Client
	current int
}

// ask tries each server once, starting with the one that last answered.
func ask[T any](c *client, call func(*sr.Client) (T, error)) (answer T, err error) {
	if c.servers == nil {
		if c.servers, err = c.connect(); err != nil {
			return answer, connector.Permanent(err)
		}
	}
	for range c.servers {
		answer, err = call(c.servers[c.current])
		if err = c.classify(err); !connector.IsTransient(err) {
			break
		}
		c.current = (c.current + 1) % len(c.servers)
	}
	return answer, err
}

func (c *client) classify(err error) error {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	if !ok {
		return connector.Transient(fmt.Errorf("the Schema Registry at %s cannot be reached: %w", c.urlKey, err))
	}
	said := fmt.Sprintf("the Schema Registry answered %s %s with %d: %.500s", refusal.Method, refusal.URL, refusal.StatusCode, refusal.Message)
	switch status, code := refusal.StatusCode, refusal.ErrorCode; {
	case code == codeNoSchema:
		return errNoSchema
	case status == http.StatusConflict && refusal.Method == http.MethodPost && code != 0:
		return fmt.Errorf("%s; make the record's schema compatible, or change the subject's compatibility level", said)
	case code == codeInvalidSchema && refusal.Method == http.MethodPost:
		return errors.New(said)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		said += "; check the login in " + c.loginKey + " and what it may do"
	case code == codeReadOnly:
		said += "; records wait until its mode lets schemas be registered"
	case code == codeNoSubject, code == codeNoVersion:
		said += "; records wait until it is registered"
	case status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
		said += "; check " + c.urlKey
	}
	return connector.Transient(errors.New(said))
}

// errNotRegistry is for a server that answers 200 to anything.
var errNotRegistry = errors.New("its answer is not a Schema Registry's")

func answered(valid bool, err error) error {
	if err == nil && !valid {
		return errNotRegistry
	}
	return err
}

// get reads a schema with its encoding rules among the domain rules. The library
// drops those, and a payload that they would encrypt must not go out in the clear.
func (c *client) get(ctx context.Context, path string) (sr.SubjectSchema, error) {
	return ask(c, func(server *sr.Client) (sr.SubjectSchema, error) {
		var found struct {
			sr.SubjectSchema
			Rules struct {
				Domain   []sr.SchemaRule `json:"domainRules"`
				Encoding []sr.SchemaRule `json:"encodingRules"`
			} `json:"ruleSet"`
		}
		err := server.Do(ctx, http.MethodGet, path, nil, &found)
		found.SchemaRuleSet = &sr.SchemaRuleSet{DomainRules: slices.Concat(found.Rules.Domain, found.Rules.Encoding)}
		return found.SubjectSchema, answered(found.Schema.Schema != "", err)
	})
}

func (c *client) schema(ctx context.Context, id int) (sr.Schema, error) {
	found, err := c.get(ctx, "/schemas/ids/"+strconv.Itoa(id))
	return found.Schema, err
}

func (c *client) version(ctx context.Context, subject string, version int) (sr.SubjectSchema, error) {
	name := strconv.Itoa(version)
	if version == latestVersion {
		name = "latest"
	}
	found, err := c.get(ctx, "/subjects/"+url.PathEscape(subject)+"/versions/"+name)
	if errors.Is(err, errNoSchema) {
		err = connector.Transient(fmt.Errorf("subject %s: %w", subject, err))
	}
	return found, err
}

// identify returns the id that a subject has for a schema, registering it first
// if so asked.
func (c *client) identify(ctx context.Context, subject string, schema sr.Schema, register bool) (int, error) {
	return ask(c, func(server *sr.Client) (id int, err error) {
		if register {
			id, err = server.RegisterSchema(ctx, subject, schema, -1, -1)
		} else {
			var found sr.SubjectSchema
			found, err = server.LookupSchema(ctx, subject, schema)
			id = found.ID
		}
		return id, answered(id > 0, err)
	})
}

const maxReferences = 1000

// addReferences fetches what a schema refers to, and what that refers to.
func (c *client) addReferences(ctx context.Context, d *document, references []sr.SchemaReference) error {
	for _, reference := range references {
		if _, seen := d.named[reference.Name]; seen {
			continue
		}
		if len(d.named) >= maxReferences {
			return connector.Permanent(fmt.Errorf("a schema refers to more than the limit of %d others", maxReferences))
		}
		found, err := c.version(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if err != nil {
			return err
		}
		d.named[reference.Name] = found.Schema.Schema
		if err := c.addReferences(ctx, d, found.References); err != nil {
			return err
		}
		d.ordered = append(d.ordered, found.Schema.Schema)
	}
	return nil
}
