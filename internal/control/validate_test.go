package control

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/connector"
)

// The service as a whole is tested through package api.

type checkFunc func(context.Context) []connector.Problem

func (f checkFunc) Check(ctx context.Context) []connector.Problem { return f(ctx) }

func TestACheckThatHangsIsAProblemWithinTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, check := range map[string]checkFunc{
			"the server is silent": func(ctx context.Context) []connector.Problem {
				<-ctx.Done()
				return []connector.Problem{{Key: "url", Message: "the server is silent"}}
			},
			"could not try its settings": func(context.Context) []connector.Problem {
				<-t.Context().Done()
				return nil
			},
		} {
			start := time.Now()
			if got := fmt.Sprint(runCheck(t.Context(), check)); !strings.Contains(got, want) || time.Since(start) >= 10*time.Second {
				t.Errorf("want %q, got %s after %v", want, got, time.Since(start))
			}
		}
	})
}
