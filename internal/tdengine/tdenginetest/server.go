// Package tdenginetest gives tests a TDengine: the real one whose taosAdapter is
// at the URL in MILLRACE_TDENGINE_URL, or else a fake.
//
// The fake speaks taosAdapter's protocols, with the replies and the silent
// losses that TDengine 3.3.3 was seen to have. It knows only the SQL that the
// connectors and their tests send.
package tdenginetest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
)

// URLVariable is the environment variable that names a real server, which must
// have the factory login.
const URLVariable = "MILLRACE_TDENGINE_URL"

const user, password = "root", "taosdata"

// T is the part of [testing.TB] that this package needs.
type T interface {
	Cleanup(func())
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
}

// Server is a TDengine, and a client of it that shares no code with the connectors.
type Server struct {
	URL  string
	Real bool
}

// Start returns the real server, or a fake that lasts until t ends.
func Start(t T) *Server {
	if url := os.Getenv(URLVariable); url != "" {
		return &Server{strings.TrimSuffix(url, "/"), true}
	}
	server := httptest.NewServer(newFake())
	t.Cleanup(server.Close)
	return &Server{URL: server.URL}
}

// Config returns the settings that point a connector at a database.
func (s *Server) Config(database string) map[string]string {
	return map[string]string{"connection.url": "jdbc:TAOS://127.0.0.1:6030", "connection.adapter.url": s.URL, "connection.database": database}
}

// Claim makes sure that no database has the name, and drops the one that has it
// when t ends. It returns the name, which is made up if it is "".
func (s *Server) Claim(t T, name string) string {
	t.Helper()
	name = cmp.Or(name, "test_"+strings.ToLower(rand.Text()[:10]))
	if len(s.Rows(t, "select `precision` from information_schema.ins_databases where name = '"+name+"'")) > 0 {
		t.Fatalf("the server already has a database %s", name)
	}
	t.Cleanup(func() {
		topics, _ := s.Try("select topic_name from information_schema.ins_topics where db_name = '" + name + "'")
		for _, topic := range topics {
			_, _ = s.Try("drop topic `" + topic + "`") // if it fails, so does the next statement
		}
		if _, err := s.Try("drop database if exists `" + name + "`"); err != nil {
			t.Logf("the database %s is left behind: %v", name, err)
		}
	})
	return name
}

// NewDatabase creates a database with options such as "precision 'ns'".
func (s *Server) NewDatabase(t T, options string) string {
	t.Helper()
	name := s.Claim(t, "")
	s.Rows(t, "create database "+name+" "+options)
	return name
}

// Rows is [Server.Try] that ends t on an error.
func (s *Server) Rows(t T, sql string) []string {
	t.Helper()
	rows, err := s.Try(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// Try runs a statement and returns each row as its cells joined by |.
func (s *Server) Try(sql string) (rows []string, err error) {
	_, body, err := s.Post("/rest/sql", sql)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Code int
		Desc string
		Data [][]any
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&reply); err != nil {
		return nil, err
	}
	if reply.Code != 0 {
		return nil, fmt.Errorf("%#x: %s", reply.Code, reply.Desc)
	}
	for _, row := range reply.Data {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = fmt.Sprint(cmp.Or(cell, any("NULL")))
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows, nil
}

// Write stores lines whose timestamps are in nanoseconds.
func (s *Server) Write(database string, lines ...string) error {
	status, body, err := s.Post("/influxdb/v1/write?db="+database, strings.Join(lines, "\n"))
	if err == nil && status != http.StatusNoContent {
		return fmt.Errorf("HTTP %d: %s", status, body)
	}
	return err
}

// Post sends a request to taosAdapter.
func (s *Server) Post(path, body string) (status int, reply string, err error) {
	request, err := http.NewRequest(http.MethodPost, s.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.SetBasicAuth(user, password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}
