package datagen

import (
	"strconv"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
)

func TestSuite(t *testing.T) {
	connectortest.Source(t, Plugin(), func(_ *testing.T, records int) connectortest.Origin {
		return connectortest.Origin{
			Config: map[string]string{"kafka.topic": "t", "quickstart": "inventory", "max.interval": "2", "iterations": strconv.Itoa(records)},
			Number: func(r *connector.Record) int { return int(r.Key.Int()) },
		}
	})
}
