package opensearch

import (
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnIdCannotPoseAsTheHeldVersion(t *testing.T) {
	r := refusal{Cause: &cause{Reason: "[current version [1]]: version conflict, current version [70] is higher or equal to the one provided [5]"}}
	if version, ok := r.heldVersion(); version != 70 || !ok {
		t.Errorf("got %d, %v", version, ok)
	}
	r.Cause.Reason = "version conflict, document already exists"
	if version, ok := r.heldVersion(); ok {
		t.Errorf("got %d from a reason that has no version", version)
	}
}

func TestAGatewaysRefusalIsQuotedWithoutTheSessionToken(t *testing.T) {
	text := parseRefusal(http.StatusForbidden, []byte(`{"message":"The signature does not match.\n\nx-amz-security-token:hunter2"}`)).Error()
	if !strings.Contains(text, "does not match") || strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}

func TestRequestsSettleBelowTheServersLimitAndRecoverFromBusySpells(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1<<10, 2*largestRequest).Draw(t, "limit")
		size, tooLarge := requestSize{now: largestRequest, most: largestRequest}, 0
		for _, busy := range append(rapid.SliceOf(rapid.Bool()).Draw(t, "busy"), make([]bool, 70)...) {
			switch n := size.get(); {
			case n > limit:
				tooLarge++
				size.learn(n, parseRefusal(http.StatusRequestEntityTooLarge, nil))
			case busy:
				size.learn(n, parseRefusal(http.StatusTooManyRequests, nil).classed())
			default:
				size.learn(n, nil)
			}
		}
		if n := size.get(); n > limit || n < min(limit/2, largestRequest) || tooLarge > 13 {
			t.Fatalf("requests have %d bytes, and %d were too large", n, tooLarge)
		}
	})
}
