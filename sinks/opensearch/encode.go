package opensearch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
)

// action is what an item of a bulk request does.
type action string

const (
	actionIndex  action = "index"
	actionCreate action = "create"
	actionUpdate action = "update"
	actionDelete action = "delete"
)

// operation is one record's item. Its numbers are places in [bulk.body].
type operation struct {
	record    *connector.Record
	target    *target
	action    action
	versioned bool // by its offset, so the server keeps its id in order
	dated     bool // versioned by [versionOfTime], so it cannot replace an earlier record
	raced     bool // it has been sent again after losing a race for a mapping
	// displaced says that another document was found under its id. It then takes
	// that one's version if it is versioned, and otherwise an id with its timestamp.
	displaced bool
	version   int64

	start, source, end int
	id                 [2]int // as a JSON string; empty if the server picks it
}

// bulk is one call to Write, or half of one. Its buffers serve later calls.
type bulk struct {
	*sink
	batch      *connector.Batch
	operations []operation
	body       []byte
	reply      bytes.Buffer
	// lent is set after a request that the server did not read to its end.
	// net/http may still be reading the body.
	lent bool
	// noPipelines is set once the server has said so of all the operations' indices.
	noPipelines bool
}

func (s *sink) newBulk(batch *connector.Batch) *bulk {
	b := s.bulks.Get().(*bulk)
	b.sink, b.batch, b.noPipelines = s, batch, false
	return b
}

func (b *bulk) recycle() {
	clear(b.operations)
	b.batch, b.operations, b.body = nil, b.operations[:0], b.body[:0]
	if !b.lent && cap(b.body) <= 2*largestRequest {
		b.bulks.Put(b)
	}
}

const longestID = 512 // A longer one would have the server refuse the whole request.

// malformed marks what OpenSearch would refuse, had it been sent.
type malformed struct{ error }

// encode turns the batch into operations, up to a record that stops the task or
// whose target cannot be prepared.
func (b *bulk) encode(ctx context.Context) error {
	var (
		topic string
		to    *target
	)
	for _, record := range b.batch.Records {
		if record.Value.IsNull() && (b.onNull == "ignore" || b.onNull == "delete" && record.Key.IsNull()) {
			b.batch.Done(record)
			continue
		}
		var err error
		if to == nil || record.Topic != topic || to.takesMappingFrom(record) {
			topic = record.Topic
			to, err = b.targets.of(ctx, record)
		}
		switch {
		case err == nil:
			err = b.add(record, to)
		case errors.Is(err, errBadName):
			err = b.batch.Reject(record, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add appends a record's operation, or else settles the record.
func (b *bulk) add(record *connector.Record, to *target) error {
	op := operation{record: record, target: to, action: actionIndex, version: record.Origin.Offset}
	switch tombstone := record.Value.IsNull(); {
	case tombstone && b.onNull == "fail":
		how := stop
		if b.onInvalid == skip {
			how = skip
		}
		return b.refuse(how, record, errors.New("the record is a tombstone, and behavior.on.null.values is fail"))
	case tombstone && to.ids != idFromKey: // No document has the id that it would get.
		b.batch.Done(record)
		return nil
	case tombstone && b.streams:
		return b.refuse(b.onMalformed, record, errors.New("a data stream cannot delete a document; set behavior.on.null.values=ignore"))
	case tombstone:
		op.action = actionDelete
	case b.streams:
		op.action = actionCreate
	case to.ids == idFromOffset: // Each record is a document of its own, so an upsert has nothing to merge.
		op.dated, op.version = true, versionOfTime(record.Timestamp)
	case b.upsert:
		op.action = actionUpdate
	}
	// Updates count their own versions, which a delete's offset may not exceed.
	op.versioned = to.ids == idFromKey && !b.streams && !b.upsert

	if err := b.appendOperation(&op); err != nil {
		b.body = b.body[:op.start]
		if errors.As(err, new(malformed)) {
			return b.refuse(b.onMalformed, record, err)
		}
		return b.refuse(b.onInvalid, record, err)
	}
	b.operations = append(b.operations, op)
	return nil
}

func (b *bulk) appendOperation(op *operation) error {
	op.start = len(b.body)
	defer func() { op.end = len(b.body) }()
	document := op.record.Value
	if op.target.usesSchema && document.Schema != nil && op.action != actionDelete {
		document = connector.Data{Value: b.reshape(b.batch.Arena, document.Value, document.Schema)}
	}
	b.put(`{"`, string(op.action), `":{"_index":`)
	b.body = append(b.body, op.target.quoted...)
	if err := b.appendID(op); err != nil {
		return err
	}
	if err := b.appendRouting(op.record.Key.Value, document.Value); err != nil {
		return err
	}
	if op.versioned || op.dated {
		b.put(`,"version_type":"external`)
		if op.displaced || op.dated {
			b.put("_gte")
		}
		b.put(`","version":`)
		b.body = strconv.AppendInt(b.body, op.version, 10)
	}
	switch op.action {
	case actionDelete:
		b.put("}}\n")
		return nil
	case actionUpdate:
		b.put(`,"retry_on_conflict":3}}` + "\n" + `{"doc_as_upsert":true,"doc":`)
		defer b.put("}\n")
	default:
		b.put("}}\n")
		defer b.put("\n")
	}
	op.source = len(b.body)
	return b.appendDocument(document, op.record.Timestamp)
}

// document names what an operation writes. Its id is blank if the server picks it.
type document struct{ index, id string }

func (b *bulk) documentOf(op *operation) document {
	return document{op.target.name, string(b.body[op.id[0]:op.id[1]])}
}

func (b *bulk) put(texts ...string) {
	for _, text := range texts {
		b.body = append(b.body, text...)
	}
}

func (b *bulk) appendID(op *operation) (err error) {
	if op.target.ids == idFromServer {
		return nil
	}
	b.put(`,"_id":`)
	op.id[0] = len(b.body)
	if key := op.record.Key.Value; op.target.ids == idFromOffset {
		// The origin, because a transform may give two topics one name. Kafka's names need no escapes.
		origin := &op.record.Origin
		b.put(`"`, origin.Topic, "+")
		b.body = append(strconv.AppendInt(b.body, int64(origin.Partition), 10), '+')
		if b.body = strconv.AppendInt(b.body, origin.Offset, 10); op.displaced {
			b.body = strconv.AppendInt(append(b.body, '+'), op.record.Timestamp, 10)
		}
		b.put(`"`)
	} else if n := len(key.Text()); key.Kind() == connector.KindString && (n == 0 || n > longestID) {
		err = malformed{fmt.Errorf("the key has %d bytes, but an id has from 1 to %d; shorten it with the Hash transform, or set key.ignore=true", n, longestID)}
	} else if !b.appendKey(key) {
		err = fmt.Errorf("the key is the document's id, so it must be a string or an integer, not %s; pick a field of it with ExtractField, or set key.ignore=true", key.Kind())
	}
	op.id[1] = len(b.body)
	return err
}

// appendKey appends a string or an integer as a JSON string, and nothing else.
func (b *bulk) appendKey(key connector.Value) bool {
	if key.Kind() != connector.KindString && !key.Kind().IsInt() {
		return false
	}
	b.appendText(key)
	return true
}

// appendText appends a string or a number as a JSON string.
func (b *bulk) appendText(v connector.Value) {
	text := jsonvalue.Append(b.body, v)
	if text[len(b.body)] != '"' {
		text = append(jsonvalue.Append(append(b.body, '"'), v), '"')
	}
	b.body = text
}

func (b *bulk) appendRouting(key, document connector.Value) error {
	if b.routing == routeByID {
		return nil
	}
	b.put(`,"routing":`)
	if b.routing == routeByKey {
		if !b.appendKey(key) {
			return fmt.Errorf("with routing.type=key, the key must be a string or an integer, not %s", key.Kind())
		}
		return nil
	}
	v := follow(document, b.routingPath)
	switch kind := v.Kind(); {
	case kind == connector.KindString && v.Text() != "", kind.IsInt(), kind.IsFloat(), kind >= connector.KindDecimal:
		b.appendText(v)
		return nil
	default:
		return errors.New("routing.type.record.value.path leads to no number, and to no string with something in it")
	}
}

// follow returns what a JSON Pointer's tokens lead to, or null.
func follow(v connector.Value, tokens []string) connector.Value {
	for _, token := range tokens {
		if i, err := strconv.ParseUint(token, 10, 31); err == nil && int(i) < len(v.Items()) {
			v = v.Items()[i]
		} else {
			v, _ = v.Field(token)
		}
	}
	return v
}

func (b *bulk) appendDocument(document connector.Data, timestamp int64) error {
	if !document.Kind().HasFields() {
		return malformed{fmt.Errorf("a document must be an object, not %s; read the value with JsonConverter or the like, or wrap it with HoistField", document.Kind())}
	}
	b.body = jsonvalue.Format{Base64Decimals: true, Defaults: true}.Append(b.body, document.Value, document.Schema)
	if !b.streams || b.time != defaultTimeField {
		return nil
	}
	if _, ok := document.Field(defaultTimeField); ok {
		return nil
	}
	if timestamp == connector.NoTimestamp {
		return errors.New("a data stream needs a time, but the value has no @timestamp and the record no timestamp")
	}
	if b.body = b.body[:len(b.body)-len("}")]; len(document.Fields()) > 0 {
		b.put(",")
	}
	b.put(`"` + defaultTimeField + `":`)
	b.body = append(strconv.AppendInt(b.body, timestamp, 10), '}')
	return nil
}
