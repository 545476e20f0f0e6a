package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/millrace/millrace/internal/control"
	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/plan"
)

// endpoint answers one route.
type endpoint func(*http.Request) (reply, error)

type reply struct {
	status   int
	body     any // nil for none; JSON unless it is a yamlText
	location string
}

type yamlText []byte

func ok(body any, err error) (reply, error) { return reply{status: http.StatusOK, body: body}, err }

// failure is the body of every reply that is an error.
type failure struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func (f failure) Error() string { return f.Message }

func badRequest(format string, args ...any) error {
	return failure{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func (h *handlers) serve(handle endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := panics.Contain(func() error { h.answer(w, r, handle); return nil }); err != nil {
			h.fail(w, r, err)
		}
	}
}

func (h *handlers) answer(w http.ResponseWriter, r *http.Request, handle endpoint) {
	r.Body = http.MaxBytesReader(w, r.Body, largestBody)
	result, err := handle(r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	h.send(w, r, result)
}

func (h *handlers) fail(w http.ResponseWriter, r *http.Request, err error) {
	f, expected := failureOf(err)
	if !expected {
		h.log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	h.send(w, r, reply{status: f.Code, body: f})
}

func failureOf(err error) (f failure, expected bool) {
	if f, ok := errors.AsType[failure](err); ok {
		return f, true
	}
	if _, ok := errors.AsType[plan.Invalid](err); ok {
		return failure{http.StatusBadRequest, err.Error() +
			"\nYou can also find the above list of errors at the endpoint `/connector-plugins/{connectorType}/config/validate`"}, true
	}
	for kind, status := range map[error]int{
		control.ErrInvalid:     http.StatusBadRequest,
		control.ErrForbidden:   http.StatusForbidden,
		control.ErrNotFound:    http.StatusNotFound,
		control.ErrConflict:    http.StatusConflict,
		control.ErrRefused:     http.StatusInternalServerError,
		control.ErrUnavailable: http.StatusServiceUnavailable,
	} {
		if errors.Is(err, kind) {
			return failure{status, err.Error()}, true
		}
	}
	return failure{http.StatusInternalServerError, "The request hit a bug in Millrace; the node's log has the details."}, false
}

func (h *handlers) send(w http.ResponseWriter, r *http.Request, result reply) {
	body, reused := h.bodies.Get().(*bytes.Buffer)
	if !reused {
		body = new(bytes.Buffer)
	}
	defer h.bodies.Put(body)
	body.Reset()
	switch content := result.body.(type) {
	case nil:
	case statusList:
		content.writeTo(body)
		w.Header().Set("Content-Type", "application/json")
	case yamlText:
		body.Write(content)
		w.Header().Set("Content-Type", "application/yaml")
	default:
		encoder := json.NewEncoder(body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(content); err != nil {
			h.fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
	}
	if result.location != "" {
		w.Header().Set("Location", result.location)
	}
	if body.Len() > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	}
	w.WriteHeader(result.status)
	w.Write(body.Bytes())
	h.log.Debug("request", "method", r.Method, "path", r.URL.Path, "status", result.status)
}
