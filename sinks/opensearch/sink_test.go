package opensearch

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
)

func TestAfterItsRetriesATaskFailsSoThatItRestartsByItself(t *testing.T) {
	limit, batch := patience{retries: 2}, &connector.Batch{Records: []*connector.Record{{}}}
	outage := unreachable(errors.New("connection refused"))
	for retry := range limit.retries {
		if err := limit.judge(batch, outage); !connector.IsTransient(err) {
			t.Fatalf("retry %d was not allowed: %v", retry+1, err)
		}
	}
	if err := limit.judge(batch, outage); err == nil || connector.IsTransient(err) || connector.IsPermanent(err) {
		t.Errorf("got %v; want an error that is neither transient nor permanent", err)
	}
}

func TestTheWrongServerFailsTheTaskAndNamesTheSetting(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	for _, address := range []string{other.URL, strings.Replace(other.URL, "http", "https", 1)} {
		config := connectortest.Configure(t, readConfig, map[string]string{"connection.url": address})
		to, err := config.Open(t.Context(), connectortest.Task(t))
		if err != nil {
			t.Fatal(err)
		}
		record := &connector.Record{Topic: "t", Value: connector.Data{Value: connector.Map(nil)}}
		err = to.Write(t.Context(), &connector.Batch{Records: []*connector.Record{record}, Tolerant: true})
		if err == nil || connector.IsTransient(err) || !strings.Contains(err.Error(), "connection.url") {
			t.Errorf("%s: got %v", address, err)
		}
		to.Close()
	}
}
