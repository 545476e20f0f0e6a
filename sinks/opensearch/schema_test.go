package opensearch

import (
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
)

func TestADateIsWrittenAsTheServerReadsIt(t *testing.T) {
	written := new(config).reshape(new(connector.Arena), connector.Int(connector.KindDate, 19000), connector.NewSchema(connector.KindDate, false))
	if day := time.UnixMilli(written.Int()).UTC().Format(time.DateOnly); day != "2022-01-08" {
		t.Errorf("the server would read %s", day)
	}
}
