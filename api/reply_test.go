package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAPanicInACallIsLoggedAndAnsweredWithA500(t *testing.T) {
	var logged strings.Builder
	h := &handlers{log: slog.New(slog.NewTextHandler(&logged, nil))}
	answer := httptest.NewRecorder()
	h.serve(func(*http.Request) (reply, error) { panic("a bug") })(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if answer.Code != http.StatusInternalServerError || !strings.Contains(logged.String(), "a bug") {
		t.Errorf("the answer is %d, and the log has %q", answer.Code, logged.String())
	}
}
