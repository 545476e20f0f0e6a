package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits on a request's body.
const (
	largestBody = 1 << 20
	deepestBody = 16
)

// jsonOnly refuses, as Kafka Connect does, a body that is not declared to be JSON.
func jsonOnly(handle endpoint) endpoint {
	return func(r *http.Request) (reply, error) {
		declared := r.Header.Get("Content-Type")
		if mediaType, _, _ := mime.ParseMediaType(declared); mediaType != "application/json" && (declared != "" || r.ContentLength > 0) {
			return reply{}, failure{http.StatusUnsupportedMediaType, "HTTP 415 Unsupported Media Type: send the header Content-Type: application/json"}
		}
		return handle(r)
	}
}

// decode reads the request's body into target. Its errors say where the fault
// is and quote no value, which might be a secret.
func decode(r *http.Request, target any) error {
	body, err := io.ReadAll(r.Body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return failure{http.StatusRequestEntityTooLarge, fmt.Sprintf("The request's body is larger than the limit of %d MiB", largestBody>>20)}
	} else if err != nil {
		return badRequest("The request's body could not be read: %v", err)
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if err := checkSyntax(body); err != nil {
		return err
	}
	err = json.Unmarshal(body, target, jsontext.AllowDuplicateNames(true), json.RejectUnknownMembers(true))
	fault, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(fault.Err, json.ErrUnknownName):
		return badRequest("The request has the unknown field %.200q; a connector's settings belong inside config", fault.JSONPointer.LastToken())
	case fault.Err != nil:
		return badRequest("The request's body is invalid: %v", fault.Err)
	}
	return badRequest("The request's body has the wrong type of value at %.200q; /openapi.yaml gives its shape", "/"+strings.TrimPrefix(string(fault.JSONPointer), "/"))
}

func checkSyntax(body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return badRequest("The request needs a JSON body")
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true))
	malformed := func(offset int64, cause any) error {
		before := body[:min(offset, int64(len(body)))]
		return badRequest("The request's body is not valid JSON at line %d, column %d: %v",
			bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'), cause)
	}
	for {
		_, err := decoder.ReadToken()
		if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return malformed(fault.ByteOffset, fault.Err)
		}
		switch depth, end := decoder.StackDepth(), decoder.InputOffset(); {
		case err != nil:
			return malformed(end, err)
		case depth > deepestBody:
			return badRequest("The request's body is nested deeper than the limit of %d levels", deepestBody)
		case depth == 0 && len(bytes.Trim(body[end:], " \t\r\n")) > 0:
			return malformed(end, "there is more text after the end")
		case depth == 0:
			return nil
		}
	}
}

// flag reads a query parameter as Java does: anything but true, in any case, is false.
func flag(r *http.Request, key string, fallback bool) bool {
	if value := r.URL.Query().Get(key); value != "" {
		return strings.EqualFold(value, "true")
	}
	return fallback
}

func taskID(r *http.Request) (int, error) {
	id, err := strconv.Atoi(param(r, "task"))
	if err != nil {
		return 0, failure{http.StatusNotFound, "HTTP 404 Not Found: a task's id is a number"}
	}
	return id, nil
}
