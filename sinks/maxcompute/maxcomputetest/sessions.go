package maxcomputetest

import (
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

type session struct {
	id, partition, status string
	overwrite             bool
	blocks                map[int][]row
}

// request is a call about a table that exists.
type request struct {
	*table
	method    string
	query     url.Values
	partition string
	body      []byte
	reply     http.Header
}

// handle runs serve under the lock. Its reply is bytes, or goes as JSON.
func (s *Server) handle(serve func(request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody(r)
		var reply any
		s.mu.Lock()
		if t := s.tables[r.PathValue("table")]; t == nil {
			err = refusal{http.StatusNotFound, "NoSuchTable"}
		} else if err == nil {
			query := r.URL.Query()
			reply, err = serve(request{t, r.Method, query, strings.ReplaceAll(query.Get("partition"), "'", ""), body, w.Header()})
		}
		s.mu.Unlock()
		raw, isRaw := reply.([]byte)
		switch refused, ok := errors.AsType[refusal](err); {
		case ok:
			Refuse(w, refused.status, refused.code)
		case err != nil:
			Refuse(w, http.StatusBadRequest, "MalformedDataStream: "+err.Error())
		case isRaw:
			_, _ = w.Write(raw)
		default:
			_ = json.NewEncoder(w).Encode(reply)
		}
	}
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "deflate" {
		return io.ReadAll(r.Body)
	}
	inflated, err := zlib.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(inflated)
}

func (s *Server) open(r request) (*session, error) {
	var keys, wanted []string
	for level := range strings.FieldsFuncSeq(r.partition, func(c rune) bool { return c == ',' }) {
		key, _, _ := strings.Cut(level, "=")
		keys = append(keys, key)
	}
	for _, key := range r.PartitionKeys {
		wanted = append(wanted, key.Name)
	}
	rows, exists := r.partitions[r.partition]
	switch {
	case !slices.Equal(keys, wanted):
		return nil, refusal{http.StatusBadRequest, "InvalidPartitionSpec"}
	case !exists && r.partition != "" && !r.query.Has("create_partition"):
		return nil, refusal{http.StatusNotFound, "NoSuchPartition"}
	}
	if err := r.admit("sessions", 500, 5*time.Minute); err != nil {
		return nil, err
	}
	r.partitions[r.partition] = rows
	opened := &session{fmt.Sprint("session", len(s.sessions)), r.partition, "normal", r.query.Get("overwrite") == "true", map[int][]row{}}
	s.sessions[opened.id] = opened
	return opened, nil
}

func (s *Server) find(r request) (*session, error) {
	if r.method == http.MethodPost && !r.query.Has("uploadid") {
		return s.open(r)
	}
	if found := s.sessions[r.query.Get("uploadid")]; found != nil && found.partition == r.partition {
		return found, nil
	}
	return nil, refusal{http.StatusNotFound, "NoSuchUpload"}
}

// ExpireSessions ends every open session, as a day's wait would.
func (s *Server) ExpireSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.sessions {
		if open.status == "normal" {
			open.status = "expired"
		}
	}
}

func (s *Server) batch(r request) (any, error) {
	if r.query.Has("downloads") || r.query.Has("downloadid") {
		return r.download(), nil
	}
	u, err := s.find(r)
	switch {
	case err != nil:
	case r.method == http.MethodGet, r.query.Has("uploads"):
	case u.status != "normal":
		err = refusal{http.StatusConflict, "StatusConflict"}
	case r.method == http.MethodPut:
		err = r.putBlock(u)
	default:
		err = r.commit(u)
	}
	if err != nil {
		return nil, err
	}
	blocks := []any{}
	for id := range u.blocks {
		blocks = append(blocks, map[string]int{"BlockID": id})
	}
	return map[string]any{
		"UploadID": u.id, "Status": u.status, "IsOverwrite": u.overwrite, "MaxFieldSize": largestField, "Schema": r.table, "UploadedBlockList": blocks,
	}, nil
}

func (r request) putBlock(u *session) error {
	id, err := strconv.Atoi(r.query.Get("blockid"))
	if err != nil || id < 0 || id >= 20_000 {
		return refusal{http.StatusBadRequest, "InvalidBlockID"}
	}
	if err := r.admit("blocks", 500, 5*time.Minute); err != nil {
		return err
	}
	rows, err := decodeBlock(r.Columns, r.body)
	if err == nil {
		u.blocks[id] = rows
	}
	return err
}

func (r request) commit(u *session) error {
	if err := r.admit("commits", 75, 15*time.Second); err != nil {
		return err
	}
	if u.overwrite {
		r.partitions[u.partition] = nil
	}
	for _, id := range slices.Sorted(maps.Keys(u.blocks)) {
		r.partitions[u.partition] = append(r.partitions[u.partition], u.blocks[id]...)
	}
	u.status = "closed"
	return nil
}

// download gives all the rows of a partition, whatever range is asked for.
func (r request) download() any {
	rows := r.partitions[r.partition]
	if r.query.Has("data") {
		return encodeBlock(rows)
	}
	return map[string]any{"DownloadID": "download", "Status": "normal", "RecordCount": len(rows), "Schema": r.table}
}

func (s *Server) stream(r request) (any, error) {
	const server = "127.0.0.1:1" // only ever named in a header
	u, err := s.find(r)
	if err != nil {
		return nil, err
	}
	if r.method != http.MethodPut {
		return map[string]any{"session_name": u.id, "status": "normal", "schema": r.table, "schema_version": 1, "slots": [][]any{{0, server}}}, nil
	}
	rows, err := decodeBlock(r.Columns, r.body)
	if err != nil {
		return nil, err
	}
	if r.query.Get("slotid") != "0" || r.query.Get("record_count") != strconv.Itoa(len(rows)) {
		return nil, refusal{http.StatusBadRequest, "InvalidArgument"}
	}
	r.partitions[u.partition] = append(r.partitions[u.partition], rows...)
	// The Java SDK finds these only in lower case, which Header.Set would change.
	maps.Copy(r.reply, http.Header{"odps-tunnel-slot-num": {"1"}, "odps-tunnel-routed-server": {server}})
	return []byte{}, nil
}
