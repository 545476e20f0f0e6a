//go:build e2e

package mongodb

import (
	"strings"

	"github.com/millrace/millrace/e2e/stack"
)

// A sinkCase is one topic, with its own settings. Each record is a value, or
// "key => value", where a value of "null" is a tombstone.
type sinkCase struct {
	config  stack.Props
	records []string
	// varying are the fields of which only the type is compared.
	varying []string
	// anyOrder ignores the order of top-level fields, which an upsert takes from its filter at random.
	anyOrder bool
}

func chain(classes ...string) stack.Props {
	return stack.Props{"post.processor.chain": java + "sink.processor." + strings.Join(classes, ","+java+"sink.processor.")}
}

func ids(name string) stack.Props    { return stack.Props{"document.id.strategy": idStrategy + name} }
func writes(name string) stack.Props { return stack.Props{"writemodel.strategy": writeModel + name} }
func handler(name string) stack.Props {
	return stack.Props{"change.data.capture.handler": java + "sink.cdc." + name}
}

func partial(side, kind, list string) stack.Props {
	prefix := "document.id.strategy.partial." + strings.ToLower(side) + ".projection."
	return stack.Merge(ids("Partial"+side+"Strategy"), stack.Props{prefix + "type": kind, prefix + "list": list})
}

const everyType = `{"_id": 1, "int": 1, "long": 3000000000, "wrapped": {"$numberLong": "4"}, "double": 1e10, "nan": NaN, "minus": -Infinity,
	"oid": {"$oid": "59b99db4cfa9a34dcd7885b6"}, "date": {"$date": 1500}, "iso": {"$date": "2020-01-02T03:04:05.006+01:00"},
	"canonical": {"$date": {"$numberLong": "-1"}}, "decimal": {"$numberDecimal": "1.50"}, "old": {"$binary": "AQI=", "$type": "80"},
	"new": {"$binary": {"base64": "AQI=", "subType": "02"}}, "uuid": {"$uuid": "00112233-4455-6677-8899-aabbccddeeff"},
	"stamp": {"$timestamp": {"t": 5, "i": 6}}, "regex": {"$regex": "^a", "$options": "mi"}, "min": {"$minKey": 1},
	"code": {"$code": "f()", "$scope": {"a": 1}}, "symbol": {"$symbol": "s"}, "ref": {"$ref": "c", "$id": 1},
	"text": "é\u00e9\ud83d\ude00\n\u0000", "twice": 1, "nested": {"a": [1, [2], {"b": null}]}, "twice": 2}`

const shellSyntax = `{_id: 2, 'single': 'it\'s' oid: ObjectId("59b99db4cfa9a34dcd7885b6"), date: ISODate("2020-01-02T03:04:05.006Z"), millis: new Date(5),
	long: NumberLong(7), int: NumberInt("8"), decimal: NumberDecimal("1.5"), bytes: BinData(0, "AQI="), stamp: Timestamp(1, 2), regex: /a\/b/i, list: [1, 2,],}`

const person = `{"_id": 1, "name": "a", "nick": null, "home": {"city": "b", "zip": 1, "geo": {"x": 1, "y": null}}, "pets": [{"kind": "c", "age": null}, 5], "tmp1": 1, "tmp2": {"a": 1}}`

// textCases go through StringConverter, which keeps the order of fields.
func textCases() map[string]sinkCase {
	keyed := []string{`{"_id": 7, "b": {"c": 1, "d": 2}} => {"v": 1, "w": {"x": 1}}`, `{"_id": 8} => {"v": 2}`, `{"_id": 7, "b": {"c": 1, "d": 2}} => {"v": 3, "z": 1}`}
	deleted := append(keyed[:3:3], `{"_id": 8} => null`, `{"_id": 9} => null`)
	deletes := stack.Props{"delete.on.null.values": "true"}
	updates := []string{`{"_id": 1, "z": 1, "B": 2, "a": {"y": 1, "x": 2}}`, `{"_id": 2, "10": 1, "9": 2, "a.b": 3}`, `{"_id": 1, "z": 5, "c": 6}`, `{"_id": 3}`}
	times := []string{"_insertedTS", "_modifiedTS"}
	business := []string{`{"shop": {"n": 1}, "item": "a", "v": 1}`, `{"shop": {"n": 2}, "item": "a", "v": 2}`, `{"shop": {"n": 1}, "item": "a", "w": 3}`}
	project := func(class, list string) sinkCase {
		return sinkCase{config: stack.Merge(chain(class), stack.Props{"value.projection.list": list}), records: []string{person}}
	}
	return map[string]sinkCase{
		"types":            {records: []string{everyType, shellSyntax}},
		"bad-values":       {records: []string{`{"_id": 1}`, `plain`, `[1]`, `k => null`, `{"a": {"$oid": "x"}}`, `{"_id": 2}`}},
		"object-id":        {records: []string{`not JSON => {"a": 1}`, `{"a": 1}`}, varying: []string{"_id"}},
		"uuid":             {config: ids("UuidStrategy"), records: []string{`{"a": 1}`}, varying: []string{"_id"}},
		"uuid-binary":      {config: stack.Merge(ids("UuidStrategy"), stack.Props{"document.id.strategy.uuid.format": "Binary"}), records: []string{`{"a": 1}`}, varying: []string{"_id"}},
		"metadata":         {config: ids("KafkaMetaDataStrategy"), records: []string{`{"a": 1}`, `{"_id": 5}`}},
		"overwrite":        {config: stack.Merge(ids("KafkaMetaDataStrategy"), stack.Props{"document.id.strategy.overwrite.existing": "true"}), records: []string{`{"a": 1, "_id": 5}`}},
		"full-key":         {config: stack.Merge(ids("FullKeyStrategy"), deletes), records: append(deleted[:5:5], `{"no": "key"}`)},
		"partial-key":      {config: stack.Merge(partial("Key", "AllowList", "_id,b.c"), deletes), records: deleted},
		"partial-value":    {config: partial("Value", "BlockList", "v,z"), records: keyed},
		"in-key":           {config: stack.Merge(ids("ProvidedInKeyStrategy"), deletes), records: append(deleted[:5:5], `{"_id": null} => {"a": 1}`, `{"a": 2}`)},
		"in-value":         {config: ids("ProvidedInValueStrategy"), records: []string{`{"_id": "a"}`, `{"b": 1}`}},
		"uuid-in-key":      {config: ids("UuidProvidedInKeyStrategy"), records: []string{`{"_id": "00112233445566778899aabbccddeeff"} => {"a": 1}`, `{"_id": "x"} => {"a": 2}`}},
		"uuid-in-value":    {config: stack.Merge(ids("UuidProvidedInValueStrategy"), stack.Props{"document.id.strategy.overwrite.existing": "true"}), records: []string{`{"_id": "00112233-4455-6677-8899-aabbccddeeff"}`}},
		"insert":           {config: writes("InsertOneDefaultStrategy"), records: []string{`{"a": 1, "_id": 1}`, `{"_id": 1, "a": 2}`}},
		"update":           {config: writes("UpdateOneDefaultStrategy"), records: updates},
		"update-new":       {config: stack.Merge(writes("UpdateOneDefaultStrategy"), ids("KafkaMetaDataStrategy")), records: []string{`{"z": 1, "B": 2, "é": 3, "_a": {"y": 1, "x": 2}}`}},
		"timestamps":       {config: writes("UpdateOneTimestampsStrategy"), records: updates, varying: times},
		"timestamps-new":   {config: stack.Merge(writes("UpdateOneTimestampsStrategy"), ids("KafkaMetaDataStrategy")), records: []string{`{"z": 1, "B": 2, "_j": 3}`}, varying: times},
		"business-replace": {config: stack.Merge(writes("ReplaceOneBusinessKeyStrategy"), partial("Value", "AllowList", "shop.n,item")), records: business, varying: []string{"_id"}},
		"business-update":  {config: stack.Merge(writes("UpdateOneBusinessKeyTimestampStrategy"), partial("Value", "AllowList", "shop.n,item")), records: business, varying: append(times, "_id"), anyOrder: true},
		"business-delete":  {config: stack.Merge(writes("DeleteOneBusinessKeyStrategy"), partial("Value", "AllowList", "seed")), records: []string{`{"seed": 2, "v": 1}`}},
		"business-tombstone": {
			config: stack.Merge(writes("ReplaceOneBusinessKeyStrategy"), partial("Key", "AllowList", "shop.n"), deletes,
				stack.Props{"delete.writemodel.strategy": writeModel + "DeleteOneTombstoneBusinessKeyStrategy"}),
			records: []string{`{"shop": {"n": 1}} => ` + business[0], `{"shop": {"n": 2}} => ` + business[1], `{"shop": {"n": 1}, "x": 1} => null`}, varying: []string{"_id"},
		},
		"kafka-metadata":  {config: chain("KafkaMetaAdder"), records: []string{`{"_id": 1}`}},
		"nulls":           {config: chain("NullFieldValueRemover"), records: []string{person}},
		"allow":           project("AllowListValueProjector", "_id, home.geo.x, pets.kind, tmp*"),
		"allow-wildcards": project("WhitelistValueProjector", "_id, home.**, *.a"),
		"allow-no-id":     project("AllowListValueProjector", "name"),
		"block":           project("BlockListValueProjector", "home.geo.x, pets.age, tmp*"),
		"block-wildcards": project("BlacklistValueProjector", "home.*, tmp2.**"),
		"key-projection":  {config: stack.Merge(ids("FullKeyStrategy"), chain("BlockListKeyProjector"), stack.Props{"key.projection.list": "b.d"}), records: keyed},
		"rename": {config: stack.Merge(ids("FullKeyStrategy"), chain("field.renaming.RenameByMapping"), stack.Props{
			"field.renamer.mapping": `[{oldName: 'key.b', newName: 'k'}, {"oldName": "value.w", "newName": "a"}, {"oldName": "value.a.x", "newName": "y"}, {"oldName": "value.v", "newName": "u"}]`,
		}), records: keyed},
		"rename-regexp": {config: stack.Merge(chain("field.renaming.RenameByRegExp"), stack.Props{
			"field.renamer.regexp": `[{"regexp": "value\\.[^_].*", "pattern": "([aeo])", "replace": "$1$1"}]`,
		}), records: []string{person}},
		"field-path": {config: stack.Props{
			"namespace.mapper": java + "sink.namespace.mapping.FieldPathNamespaceMapper", "namespace.mapper.value.collection.field": "to.name",
		}, records: []string{`{"_id": 1, "to": {"name": "field-path.a"}}`, `{"_id": 2, "to": {"name": 5}}`, `{"_id": 3, "to.name": "field-path.b"}`}},
		"field-path-strict": {config: stack.Props{
			"namespace.mapper": java + "sink.namespace.mapping.FieldPathNamespaceMapper", "namespace.mapper.key.collection.field": "to", "namespace.mapper.error.if.invalid": "true",
		}, records: []string{`{"to": "field-path-strict.a"} => {"_id": 1}`, `{"no": 1} => {"_id": 2}`}},
		"series": {config: stack.Props{"timeseries.timefield": "t", "timeseries.metafield": "m", "timeseries.granularity": "hours", "timeseries.timefield.auto.convert": "true"},
			records: []string{`{"m": 1, "t": 1500}`, `{"m": 2, "t": "2020-01-02"}`, `{"m": 3, "t": "2020-01-02 03:04:05.006"}`, `{"m": 4, "t": "2020-01-02T03:04:05+01"}`, `{"m": 5, "t": "soon"}`},
			varying: []string{"_id"}},
		"series-pattern": {config: stack.Props{"timeseries.timefield": "t", "timeseries.timefield.auto.convert": "true", "timeseries.timefield.auto.convert.date.format": "dd/MM/uuuu[ HH:mm:ss]"},
			records: []string{`{"t": "02/01/2020"}`, `{"t": "02/01/2021 03:04:05"}`}, varying: []string{"_id"}},
	}
}

func changeCases() map[string]sinkCase {
	rows := []string{
		`{"id": 1} => {"op": "c", "after": {"id": 1, "a": 1, "b": null}}`, `{"id": 2} => {"op": "r", "after": {"id": 2, "a": 2}}`,
		`{"id": 1} => {"op": "u", "before": {"id": 1}, "after": {"id": 1, "a": 3, "b": null}}`, `{"id": 2} => {"op": "d", "before": {"id": 2}}`,
		`{"id": 2} => null`, `{"db": "x"} => {"ddl": "ALTER"}`, `{"id": 3} => {"op": "t"}`, `{"id": 3} => {"op": "c"}`,
	}
	debezium := func(update string) []string {
		return []string{
			`{"id": "1"} => {"op": "c", "after": "{\"_id\": 1, \"a\": {\"$numberLong\": \"1\"}, \"b\": 1}"}`, `{"id": "\"x\""} => {"op": "r", "after": "{\"_id\": \"x\"}"}`,
			`{"id": "1"} => {"op": "u", ` + update + `}`, `{"id": "\"x\""} => {"op": "d"}`, `{"id": "\"x\""} => null`,
		}
	}
	return map[string]sinkCase{
		"change-stream": {config: handler("mongodb.ChangeStreamHandler"), records: []string{
			`{"operationType": "insert", "documentKey": {"_id": 1}, "fullDocument": {"_id": 1, "a": 1, "b": {"c": 1}}}`,
			`{"operationType": "insert", "documentKey": {"_id": 2, "shard": 1}, "fullDocument": {"_id": 2, "shard": 1}}`,
			`{"operationType": "replace", "documentKey": {"_id": 3}, "fullDocument": {"_id": 3}}`,
			`{"operationType": "update", "documentKey": {"_id": 1}, "updateDescription": {"updatedFields": {"b.d": 2}, "removedFields": ["a"], "truncatedArrays": []}}`,
			`{"operationType": "update", "documentKey": {"_id": 2}, "fullDocument": {"_id": 2, "e": 1}}`,
			`{"operationType": "update", "documentKey": {"_id": 4}, "fullDocument": {"_id": 4}}`,
			`{"operationType": "delete", "documentKey": {"_id": 3}}`, `{"operationType": "drop"}`, `{"no": "type"}`,
		}},
		"debezium-oplog":  {config: handler("debezium.mongodb.MongoDbHandler"), records: debezium(`"patch": "{\"$v\": 1, \"$set\": {\"b\": 2}}"`)},
		"debezium-stream": {config: handler("debezium.mongodb.ChangeStreamHandler"), records: debezium(`"after": "{\"_id\": 1, \"b\": 2}"`)},
		"debezium-rows":   {config: handler("debezium.rdbms.postgres.PostgresHandler"), records: rows},
		"debezium-keyless": {config: handler("debezium.rdbms.mysql.MysqlHandler"), varying: []string{"_id"}, records: []string{
			`{"op": "c", "after": {"a": 1}}`, `{"op": "c", "after": {"a": 2}}`, `{"op": "u", "before": {"a": 1}, "after": {"a": 3}}`, `{"op": "d", "before": {"a": 2}}`, `{"op": "d"}`,
		}},
		"qlik": {config: handler("qlik.rdbms.RdbmsHandler"), records: []string{
			`{"id": 1} => {"message": {"headers": {"operation": "INSERT"}, "data": {"id": 1, "a": 1, "b": 1}}}`,
			`{"id": 2} => {"headers": {"operation": "REFRESH"}, "data": {"id": 2}}`,
			`{"id": 1} => {"message": {"headers": {"operation": "UPDATE"}, "beforeData": {"id": 1, "a": 1, "b": 9}, "data": {"id": 1, "a": 2, "b": 9}}}`,
			`{"id": 2} => {"message": {"headers": {"operation": "DELETE"}, "data": {"id": 2}, "beforeData": null}}`,
		}},
	}
}

// schemalessCases go through JsonConverter, whose maps Java holds in the order of their hashes.
func schemalessCases() map[string]sinkCase {
	return map[string]sinkCase{
		"json-types":    {records: []string{`{"_id": 1, "int": 1, "double": 1.5, "list": [true, null, {"a": "é"}], "oid": {"$oid": "59b99db4cfa9a34dcd7885b6"}, "date": {"$date": 1500}}`, `5`}},
		"json-id":       {records: []string{`{"_id": {"zebra": 1, "apple": 2, "mango": 3}}`, `{"_id": {"mango": 3, "zebra": 1, "apple": 2}, "v": 2}`}},
		"json-full-key": {config: ids("FullKeyStrategy"), records: []string{`{"zebra": 1, "apple": 2, "mango": 3} => {"v": 1}`}},
		"json-partial":  {config: partial("Value", "BlockList", "v"), records: []string{`{"zebra": 1, "apple": 2, "mango": 3, "v": 1}`}},
	}
}

func structCases() map[string]sinkCase {
	const logical = `"version": 1, "name": "org.apache.kafka.connect.data.`
	return map[string]sinkCase{"struct": {records: []string{`{"schema": {"type": "struct", "fields": [
		{"field": "_id", "type": "int8"}, {"field": "short", "type": "int16"}, {"field": "long", "type": "int64"}, {"field": "float", "type": "float"},
		{"field": "bytes", "type": "bytes"}, {"field": "absent", "type": "string", "optional": true}, {"field": "default", "type": "string", "optional": true, "default": "d"},
		{"field": "date", "type": "int32", ` + logical + `Date"}, {"field": "time", "type": "int32", ` + logical + `Time"},
		{"field": "stamp", "type": "int64", ` + logical + `Timestamp"}, {"field": "decimal", "type": "bytes", "parameters": {"scale": "2"}, ` + logical + `Decimal"},
		{"field": "list", "type": "array", "items": {"type": "struct", "fields": [{"field": "a", "type": "boolean"}]}},
		{"field": "map", "type": "map", "keys": {"type": "string"}, "values": {"type": "int32"}}]},
		"payload": {"_id": 1, "short": 2, "long": 3, "float": 0.1, "bytes": "AQI=", "absent": null, "default": null, "date": 3, "time": 4, "stamp": 5,
		"decimal": "+y4=", "list": [{"a": true}], "map": {"k": 1}}}`}}}
}

func bsonCases() map[string]sinkCase {
	return map[string]sinkCase{"bson": {records: []string{"\x0e\x00\x00\x00\x10_id\x00\x01\x00\x00\x00\x00", `{"json": true}`}}}
}
