package mongodb

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// strategy turns a message into its operation. An error is a bad record.
type strategy func(*message) (operation, error)

const (
	modifiedField = "_modifiedTS"
	insertedField = "_insertedTS"
)

// readStrategy returns the post-processors followed by the write strategy, or
// by the delete strategy for a tombstone, and the rights that they need.
func readStrategy(s *connector.Settings, ids idStrategy, chain []processor, timeSeries bool) (strategy, []string) {
	type choice struct {
		build   strategy
		actions []string
	}
	upserts, removes := []string{"insert", "update"}, []string{"remove"}
	const defaultWrite, defaultDelete = "DefaultWriteModelStrategy", "DeleteOneDefaultStrategy"
	choices := map[string]choice{
		defaultWrite:                            {replaceByID, upserts},
		"ReplaceOneDefaultStrategy":             {replaceByID, upserts},
		"InsertOneDefaultStrategy":              {insertOne, []string{"insert"}},
		"UpdateOneDefaultStrategy":              {setByID, upserts},
		"UpdateOneTimestampsStrategy":           {stampByID, upserts},
		"ReplaceOneBusinessKeyStrategy":         {ids.replaceByBusinessKey, upserts},
		"UpdateOneBusinessKeyTimestampStrategy": {ids.stampByBusinessKey, upserts},
		"DeleteOneBusinessKeyStrategy":          {ids.deleteByBusinessKey, removes},
		"DeleteOneTombstoneBusinessKeyStrategy": {ids.deleteByPartialKey, removes},
		defaultDelete:                           {deleteByKey, removes},
	}
	if timeSeries {
		choices[defaultWrite] = choices["InsertOneDefaultStrategy"]
	}
	const inPackage = "sink.writemodel.strategy"
	names := slices.Sorted(maps.Keys(choices))
	write := choices[mongodb.Class(s, "writemodel.strategy", defaultWrite, "How a record with a value is written.", inPackage, names)]
	deletes := s.Bool("delete.on.null.values", false, "Delete a tombstone's document. If false, a tombstone is a bad record.")
	deleteName := mongodb.Class(s, "delete.writemodel.strategy", defaultDelete, "How a tombstone is written.", inPackage, names)

	tombstone := choices[deleteName].build
	switch {
	case !deletes:
		tombstone = refuseTombstone
	case deleteName == defaultDelete:
		tombstone = ids.deleteByID
		if ids.name != fullKey && ids.name != partialKey && ids.name != providedInKey {
			s.Fail("delete.on.null.values", "needs an _id that comes from the key: set document.id.strategy to %s, %s or %s", fullKey, partialKey, providedInKey)
		}
	case deleteName == "DeleteOneTombstoneBusinessKeyStrategy" && ids.name != partialKey:
		s.Fail("delete.writemodel.strategy", "%s needs document.id.strategy set to %s", deleteName, partialKey)
	}
	if deletes && !slices.Equal(write.actions, removes) {
		write.actions = slices.Concat(write.actions, removes)
	}
	return func(m *message) (operation, error) {
		for _, process := range chain {
			if err := process(m); err != nil {
				return operation{}, err
			}
		}
		switch {
		case !m.isTombstone():
			return write.build(m)
		case m.record.Key.IsNull():
			return operation{}, errors.New("the record has neither a key nor a value")
		default:
			return tombstone(m)
		}
	}, write.actions
}

func refuseTombstone(*message) (operation, error) {
	return operation{}, errors.New("the record is a tombstone; set delete.on.null.values=true, or drop tombstones with the Filter transform")
}

var errNoID = errors.New("the document has no _id after post-processing; an allow list must name _id")

func insertOne(m *message) (operation, error) {
	id := m.value.Take(mongodb.ID)
	if id.Type == 0 {
		id, _ = newObjectID(m) // it cannot fail
		m.madeID, m.novelty = id, generated
	}
	return m.byID(insert, id, m.value)
}

func replaceByID(m *message) (operation, error) {
	id := m.value.Take(mongodb.ID)
	return m.byID(replace, id, m.value)
}

func setByID(m *message) (operation, error) {
	id := m.value.Take(mongodb.ID)
	return m.byID(set, id, m.value)
}

func stampByID(m *message) (operation, error) {
	id := m.value.Take(mongodb.ID)
	if err := m.stamp(); err != nil {
		return operation{}, err
	}
	return m.byID(setStamped, id, m.value)
}

func (m *message) stamp() error {
	if m.value.Get(insertedField).Type != 0 {
		return errors.New("the value has a field " + insertedField + ", which the write strategy sets; drop it with a block list")
	}
	now := m.number(bsoncore.TypeDateTime, m.now.UnixMilli())
	m.value.Set(modifiedField, now)
	m.value = append(m.value, mongodb.Field{Name: insertedField, Value: now})
	return nil
}

// businessKey takes the value's _id, a document of the fields to match.
func (ids idStrategy) businessKey(m *message) (mongodb.Fields, error) {
	id := m.value.Take(mongodb.ID)
	if !mongodb.IsDocument(id) {
		return nil, errors.New("a business key strategy needs an _id that is a document of the fields to match; " +
			"see document.id.strategy and document.id.strategy.overwrite.existing")
	}
	if ids.name == partialKey || ids.name == partialValue {
		return flatten(nil, "", id), nil
	}
	return open(id), nil
}

// flatten appends the leaves of a document under their dotted paths.
func flatten(leaves mongodb.Fields, prefix string, document mongodb.Value) mongodb.Fields {
	for name, value := range mongodb.Elements(document.Data) {
		if mongodb.IsDocument(value) {
			leaves = flatten(leaves, prefix+name+".", value)
		} else {
			leaves = append(leaves, mongodb.Field{Name: prefix + name, Value: value})
		}
	}
	return leaves
}

func (ids idStrategy) replaceByBusinessKey(m *message) (operation, error) {
	key, err := ids.businessKey(m)
	if err != nil {
		return operation{}, err
	}
	return m.matching(replace, key, m.value)
}

func (ids idStrategy) stampByBusinessKey(m *message) (operation, error) {
	key, err := ids.businessKey(m)
	if err = cmp.Or(err, m.stamp()); err != nil {
		return operation{}, err
	}
	return m.matching(setStamped, key, m.value)
}

func (ids idStrategy) deleteByBusinessKey(m *message) (operation, error) {
	key, err := ids.businessKey(m)
	if err != nil {
		return operation{}, err
	}
	return m.matching(remove, key, nil)
}

func (ids idStrategy) deleteByPartialKey(m *message) (operation, error) {
	if ids.name != partialKey {
		return operation{}, errors.New("the write strategy needs document.id.strategy set to " + partialKey)
	}
	id, err := ids.id(m)
	if err != nil {
		return operation{}, err
	}
	return m.matching(remove, flatten(nil, "", id), nil)
}

func (ids idStrategy) deleteByID(m *message) (operation, error) {
	id, err := ids.id(m)
	if err != nil {
		return operation{}, err
	}
	return m.byID(remove, id, nil)
}

// deleteByKey is DeleteOneDefaultStrategy as the strategy for values, where it
// knows no id strategy: the key is the filter if it has an _id, or else the _id.
func deleteByKey(m *message) (operation, error) {
	key, err := m.side(true)
	switch {
	case err != nil:
		return operation{}, err
	case len(*key) == 0 || key.Get(mongodb.ID).Type != 0:
		return m.matching(remove, *key, nil)
	default:
		return m.byID(remove, m.seal(*key), nil)
	}
}
