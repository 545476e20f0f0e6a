package maxcompute

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/aliyun/aliyun-odps-go-sdk/odps/common"

	"github.com/millrace/millrace/connector"
)

// streamSink sends each batch as one pack of the stream tunnel. A pack shows at
// once, and twice if its reply is lost.
type streamSink struct {
	*tunnel
	stream *stream // nil until a write needs one
}

// stream is a session of the stream tunnel.
type stream struct {
	Name          string   `json:"session_name"`
	Status        string   `json:"status"`
	SchemaVersion int      `json:"schema_version"`
	Slots         [][2]any `json:"slots"` // an id and a server
	Schema        tableSchema

	partition string
	rows      *rows
}

func (s *streamSink) Write(ctx context.Context, batch *connector.Batch) error {
	if partition := s.partition(time.Now()); s.stream == nil || s.stream.partition != partition {
		if err := s.open(ctx, partition); err != nil {
			return fmt.Errorf("opening a stream to %s: %w", s.describe(partition), err)
		}
	}
	taken, refusal := s.stream.rows.add(batch)
	if err := s.sendPack(ctx); err != nil {
		s.stream = nil // its slots may have moved
		return fmt.Errorf("sending a pack: %w", err)
	}
	batch.Done(taken...)
	return refusal
}

func (s *streamSink) open(ctx context.Context, partition string) (err error) {
	opened, query := &stream{partition: partition}, url.Values{}
	if partition != "" {
		query.Set("create_partition", "")
	}
	if err := s.do(ctx, call{method: http.MethodPost, path: common.StreamsPath, partition: partition, query: query}, opened); err != nil {
		return err
	}
	if opened.Status == "init" || len(opened.Slots) == 0 {
		return connector.Transient(errors.New("it has no slots yet"))
	}
	if opened.rows, err = newRows(s.config, opened.Schema, largestField); err == nil {
		s.stream = opened
	}
	return err
}

func (s *streamSink) sendPack(ctx context.Context) error {
	stream := s.stream
	if stream.rows.count == 0 {
		return nil
	}
	slot, slots := &stream.Slots[rand.N(len(stream.Slots))], strconv.Itoa(len(stream.Slots))
	var reply http.Header
	err := s.do(ctx, call{
		method: http.MethodPut, path: common.StreamsPath, partition: stream.partition,
		query: url.Values{
			"uploadid": {stream.Name}, "slotid": {fmt.Sprint(slot[0])}, "record_count": {strconv.Itoa(stream.rows.count)},
			"schema_version": {strconv.Itoa(stream.SchemaVersion)}, "check_latest_schema": {"false"},
		},
		headers: map[string]string{common.HttpHeaderOdpsSlotNum: slots, common.HttpHeaderRoutedServer: fmt.Sprint(slot[1])},
		rows:    stream.rows.sealed(), replyHeaders: &reply,
	}, nil)
	if err != nil {
		return err
	}
	stream.rows.reset()
	slot[1] = reply.Get(common.HttpHeaderRoutedServer)
	if reply.Get(common.HttpHeaderOdpsSlotNum) != slots || slot[1] == "" {
		s.stream = nil
	}
	return nil
}

func (*streamSink) Close() error { return nil }
