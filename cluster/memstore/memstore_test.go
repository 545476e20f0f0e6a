package memstore_test

import (
	"sync"
	"testing"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/cluster/memstore"
	"github.com/millrace/millrace/cluster/storetest"
)

func TestStore(t *testing.T) {
	var stores sync.Map
	storetest.Run(t, func(_ *testing.T, group string) cluster.Store {
		store, _ := stores.LoadOrStore(group, memstore.New())
		return store.(cluster.Store)
	})
}
