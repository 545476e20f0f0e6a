package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/keystore"
)

const (
	mechanismKey    = "sasl.mechanism"
	jaasKey         = "sasl.jaas.config"
	tokenURLKey     = "sasl.oauthbearer.token.endpoint.url"
	clientSecretKey = "sasl.oauthbearer.client.credentials.client.secret"

	oauthBearer = "OAUTHBEARER"
	mskIAM      = "AWS_MSK_IAM"
)

// login is the sasl.* settings.
type login struct {
	mechanism string
	options   map[string]string // of the JAAS entry

	tokenURL, clientID, clientSecret, scope string
}

// readLogin declares the sasl.* keys, and checks that they are complete if used.
func readLogin(s *connector.Settings, used bool) login {
	rare := connector.Rare()
	options := connector.Parse(s, jaasKey, "", "The login, as a JAAS entry.", parseJAAS, connector.As(connector.TypePassword))
	l := login{
		mechanism: s.OneOf(mechanismKey, "", "How to log in.", []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", oauthBearer, mskIAM}),
		options:   options,
		tokenURL:  s.String(tokenURLKey, "", "Where OAUTHBEARER gets its tokens: an http(s) URL, or a file: URL of a token.", rare),
		clientID: cmp.Or(s.String("sasl.oauthbearer.client.credentials.client.id", "", "The OAuth client, in place of the JAAS option clientId.", rare),
			options["clientId"]),
		clientSecret: cmp.Or(s.Secret(clientSecretKey, "The OAuth secret, in place of the JAAS option clientSecret.", rare), options["clientSecret"]),
		scope:        cmp.Or(s.String("sasl.oauthbearer.scope", "", "The OAuth scope, in place of the JAAS option scope.", rare), options["scope"]),
	}
	for _, key := range []string{"sasl.login.callback.handler.class", "sasl.client.callback.handler.class"} {
		switch class := s.String(key, "", "Kafka's OAuth handler or one of MSK's IAM handlers; no other class can be loaded.", rare); {
		case strings.HasPrefix(class, "software.amazon.msk.auth.iam."):
			l.mechanism = mskIAM // MSK offers both mechanisms on one listener
		case class != "" && !strings.HasPrefix(class, "org.apache.kafka.common.security."):
			s.Fail(key, "is not supported: Java classes cannot be loaded")
		}
	}
	s.Unsupported("sasl.login.class", "", "Java classes cannot be loaded")
	ignore(s, "a token is renewed shortly before it expires", "sasl.login.refresh.buffer.seconds", "sasl.login.refresh.min.period.seconds",
		"sasl.login.refresh.window.factor", "sasl.login.refresh.window.jitter", "sasl.login.connect.timeout.ms", "sasl.login.read.timeout.ms",
		"sasl.login.retry.backoff.ms", "sasl.login.retry.backoff.max.ms")
	ignore(s, "Kerberos is not supported", "sasl.kerberos.service.name")
	if used {
		l.check(s)
	}
	return l
}

func (l login) check(s *connector.Settings) {
	switch l.mechanism {
	case "":
		s.Fail(mechanismKey, "use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM; Java's default, Kerberos, is not supported")
	case oauthBearer:
		endpoint, err := url.Parse(l.tokenURL)
		if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" && endpoint.Scheme != "file" {
			s.Fail(tokenURLKey, "OAUTHBEARER needs an https, http or file URL")
		} else if endpoint.Scheme != "file" && (l.clientID == "" || l.clientSecret == "") {
			s.Fail(jaasKey, "OAUTHBEARER needs the options clientId and clientSecret")
		}
	}
}

func (l login) open(read keystore.ReadFile) (sasl.Mechanism, error) {
	switch l.mechanism {
	case oauthBearer:
		return l.oauth(read)
	case mskIAM:
		return l.iam()
	}
	// A worker may leave the login to its connectors, so only a client can miss it.
	user, password := l.options["username"], l.options["password"]
	if user == "" || password == "" {
		return nil, connector.Permanent(fmt.Errorf("%s needs %s with the options username and password", l.mechanism, jaasKey))
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(l.options["tokenauth"], "true")}
	switch l.mechanism {
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return auth.AsSha512Mechanism(), nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}

func (l login) oauth(read keystore.ReadFile) (sasl.Mechanism, error) {
	token, err := l.tokens(read)
	if err != nil {
		return nil, err
	}
	extensions := map[string]string{}
	for name, value := range l.options {
		if name, ok := strings.CutPrefix(name, "extension_"); ok {
			extensions[name] = value
		}
	}
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		text, err := token()
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("cannot get a token from %s: %w", tokenURLKey, err)
		}
		return oauth.Auth{Token: text, Extensions: extensions}, nil
	}), nil
}

// tokens returns a function that yields a current access token.
func (l login) tokens(read keystore.ReadFile) (func() (string, error), error) {
	if path := pathIn(tokenURLKey, l.tokenURL); path != "" {
		return func() (string, error) {
			content, err := read(path)
			return strings.TrimSpace(string(content)), err
		}, nil
	}
	client, err := l.tokenClient(read)
	if err != nil {
		return nil, err
	}
	credentials := clientcredentials.Config{ClientID: l.clientID, ClientSecret: l.clientSecret, TokenURL: l.tokenURL, Scopes: strings.Fields(l.scope)}
	source := oauth2.ReuseTokenSource(nil, expiring{context.WithValue(context.Background(), oauth2.HTTPClient, client), credentials})
	return func() (string, error) {
		token, err := source.Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			// The body is left out: a connector's author chooses the URL, and reads the error.
			err = fmt.Errorf("it answered %s %.40s", refusal.Response.Status, refusal.ErrorCode)
			if status := refusal.Response.StatusCode; status == http.StatusBadRequest || status == http.StatusUnauthorized {
				err = connector.Permanent(fmt.Errorf("%w; check the client's id, secret and scope", err))
			}
		}
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}, nil
}

// tokenClient takes its TLS settings from the ssl.* options of the JAAS entry,
// as Java does.
func (l login) tokenClient(read keystore.ReadFile) (*http.Client, error) {
	config, err := keystore.ReadSSL(connector.NewSettings(l.options, connector.Files{})).Client(read)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	return &http.Client{Timeout: 10 * time.Second, Transport: transport}, err
}

// expiring keeps a token that states no lifetime from being used for ever.
type expiring struct {
	ctx         context.Context
	credentials clientcredentials.Config
}

func (e expiring) Token() (*oauth2.Token, error) {
	token, err := e.credentials.Token(e.ctx)
	if err == nil && token.Expiry.IsZero() {
		token.Expiry = time.Now()
	}
	return token, err
}
