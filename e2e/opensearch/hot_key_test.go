//go:build e2e

package opensearch

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/e2e/stack"
)

// overwrites returns 300 records of the key hot, numbered from 1, followed by more.
func overwrites(more ...string) (lines []string) {
	for n := range 300 {
		lines = append(lines, fmt.Sprintf(`hot {"n":%d}`, n+1))
	}
	return append(lines, more...)
}

func TestOnlyTheLastOfAKeysManyOverwritesIsIndexed(t *testing.T) {
	r := newRig(t, "behavior.on.null.values=delete")
	lines := overwrites(`gone {"n":1}`, `cold {"n":1}`, `gone null`)
	r.write(lines...)
	if got := search.Indexed(t, r.topic); got != 2 {
		t.Errorf("%d documents were indexed, want 2", got)
	}
	r.next = 0
	r.write(lines...)
	r.expect(stack.Props{"hot": `{"n":300}`, "cold": `{"n":1}`})
}

func TestARefusedOverwriteLeavesTheRecordBeforeIt(t *testing.T) {
	for _, tolerant := range []bool{true, false} {
		r := newRig(t)
		r.write(`hot {"n":0}`)
		batch := r.batch(overwrites(`hot {"n":"no number"}`)...)
		batch.Tolerant = tolerant
		bad, err := r.try(batch)
		if len(bad) != 1 || bad[300] == "" || connector.IsPermanent(err) == tolerant {
			t.Errorf("tolerant %t: error %v, bad records %v", tolerant, err, bad)
		}
		r.expect(stack.Props{"hot": `{"n":300}`})
	}
}

func TestAnIngestPipelineSeesEveryOverwrite(t *testing.T) {
	for _, setting := range []string{"default_pipeline", "final_pipeline"} {
		r := newRig(t)
		search.Must(t, http.MethodPut, "/_ingest/pipeline/"+r.topic, `{"processors":[]}`)
		search.Must(t, http.MethodPut, "/"+r.topic, fmt.Sprintf(`{"settings":{%q:%q}}`, setting, r.topic))
		r.write(overwrites()...)
		if got := search.Indexed(t, r.topic); got != 300 {
			t.Errorf("with a %s, %d documents were indexed, want 300", setting, got)
		}
	}
}
