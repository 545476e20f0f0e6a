package mongodb

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/wiremessage"

	"github.com/millrace/millrace/connector"
)

func connection(uri string) (Connection, *connector.Settings) {
	s := connector.NewSettings(map[string]string{uriKey: uri}, connector.Files{})
	return ReadConnection(s, "mongodb://localhost"), s
}

func TestServersAreNamedAsInJavasPartitions(t *testing.T) {
	for uri, want := range map[string]string{
		"mongodb://b:27018,a/db?replicaSet=rs0":            "mongodb://a,b:27018",
		"mongodb://user:p%40ss@a?w=1":                      "mongodb://a",
		"mongodb+srv://u:p@db.invalid/?srvServiceName=own": "mongodb+srv://db.invalid",
	} {
		if c, s := connection(uri); c.Servers() != want || len(s.Problems()) > 0 {
			t.Errorf("%s: got %s, %v", uri, c.Servers(), s.Problems())
		}
	}
}

func TestAServerThatIsTooOldIsNoOutage(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go greetAsMongoDB42(conn)
		}
	}()
	c, _ := connection("mongodb://" + listener.Addr().String())
	if _, err := c.privileges(t.Context()); connector.IsTransient(err) || !strings.Contains(fmt.Sprint(err), "upgrade it") {
		t.Errorf("got %v", err)
	}
}

func greetAsMongoDB42(conn net.Conn) {
	defer conn.Close()
	header := make([]byte, 16)
	if _, err := io.ReadFull(conn, header); err != nil {
		return
	}
	_, request, _, _, _, _ := wiremessage.ReadHeader(header)
	start, reply := wiremessage.AppendHeaderStart(nil, 1, request, wiremessage.OpMsg)
	reply = wiremessage.AppendMsgSectionType(wiremessage.AppendMsgFlags(reply, 0), wiremessage.SingleDocument)
	reply = append(reply, bsoncore.NewDocumentBuilder().AppendInt32("ok", 1).AppendBoolean("ismaster", true).AppendInt32("maxWireVersion", 8).Build()...)
	_, _ = conn.Write(bsoncore.UpdateLength(reply, start, int32(len(reply))))
	_, _ = io.Copy(io.Discard, conn)
}

func TestABadConnectionStringIsRefusedWithoutItsPassword(t *testing.T) {
	for _, uri := range []string{
		"http://u:secret@a", "mongodb://u:secret@", "mongodb://u:secret/x@a", "mongodb://u:secret?x@a", "mongodb://u:x@secret@a",
		"mongodb://u:secret%zz@a", "mongodb://u:secret@a:port", "mongodb://u:secret@a/?authMechanism=GSSAPI", "mongodb://u:secret@a/?wtimeoutMS=x",
	} {
		if _, s := connection(uri); len(s.Problems()) != 1 || strings.Contains(s.Problems()[0].Message, "secret") {
			t.Errorf("%s: %v", uri, s.Problems())
		}
	}
}

func TestTheConnectionStringCannotNameAFileToRead(t *testing.T) {
	c, s := connection("mongodb://a/?tls=true&TLSCAFile=/missing;tls%43ertificateKeyFile=/missing")
	if strings.Contains(c.uri, "missing") || len(s.Problems()) > 0 || len(s.Warnings()) != 1 {
		t.Errorf("got %s, %v, %v", c.uri, s.Problems(), s.Warnings())
	}
}

func TestAnOIDCLoginSendsOnlyATokenThatConnectorsMayRead(t *testing.T) {
	allowed := t.TempDir()
	files, err := connector.AllowFiles(allowed)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ properties, tokenIn, want string }{
		{"ENVIRONMENT:k8s", allowed, ""},
		{"ENVIRONMENT:k8s", t.TempDir(), "millrace.files.allowed"},
		{"ENVIRONMENT%3Ak8s", t.TempDir(), "millrace.files.allowed"},
		{"ENVIRONMENT:azure,TOKEN_RESOURCE:r", allowed, "cloud identity"},
		{"ENVIRONMENT:gcp,TOKEN_RESOURCE:r", allowed, "cloud identity"},
	} {
		t.Setenv("AZURE_FEDERATED_TOKEN_FILE", test.tokenIn+"/token")
		s := connector.NewSettings(map[string]string{uriKey: "mongodb://a/?authMechanism=MONGODB-OIDC&authMechanismProperties=" + test.properties}, files)
		ReadConnection(s, "")
		if problems := s.Problems(); (test.want == "") != (problems == nil) || !strings.Contains(fmt.Sprint(problems), test.want) {
			t.Errorf("%s: got %v, want %q", test.properties, problems, test.want)
		}
	}
}

func TestOnlyOutagesAreTransient(t *testing.T) {
	for _, test := range []struct {
		err       error
		transient bool
	}{
		{context.DeadlineExceeded, true},
		{mongo.CommandError{Labels: []string{"NetworkError"}}, true},
		{mongo.CommandError{Code: 10107}, true},
		{mongo.CommandError{Code: 99999, Labels: []string{"RetryableWriteError"}}, true},
		{mongo.WriteException{WriteConcernError: &mongo.WriteConcernError{Code: 64}}, true},
		{mongo.WriteException{WriteConcernError: &mongo.WriteConcernError{Code: 100}}, false},
		{fmt.Errorf("handshake: %w", mongo.CommandError{Code: 18, Labels: []string{"NetworkError"}}), false},
		{mongo.CommandError{Code: 13}, false},
	} {
		if err := Classify(test.err); connector.IsTransient(err) != test.transient || connector.IsPermanent(err) {
			t.Errorf("%#v became %v", test.err, err)
		}
	}
}

func TestAShortClassNameIsAnsweredWithTheFullOne(t *testing.T) {
	_, err := ClassName("UuidStrategy", "sink", []string{"FullKeyStrategy", "UuidStrategy"})
	if err == nil || !strings.HasSuffix(err.Error(), JavaPackage+"sink.UuidStrategy") {
		t.Errorf("got %v", err)
	}
}
