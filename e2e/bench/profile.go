package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/e2e/stack"
)

// profile runs Millrace alone and saves, for each pipeline, profiles of its CPU and its heap.
func profile(t stack.T, b *bench) {
	results := newTable("Millrace while profiled", "Records a second", splitHeading, "Per CPU second", "Peak memory")
	for _, p := range b.pipelines {
		stack.Scope(t, func(t stack.T) {
			j := b.prepare(t, p, b.scaled(p.records))
			millrace := side{worker: b.startMillrace(t)}
			save := func(kind, query string) error {
				pprof := stack.REST{URL: millrace.worker.URL + "/debug/pprof/"}
				reply, err := pprof.Try(t.Context(), http.MethodGet, query, nil)
				if err != nil {
					return err
				}
				return os.WriteFile(filepath.Join(b.out, p.label()+"-"+kind+".prof"), []byte(reply.Body), 0o600)
			}
			saved := make(chan error, 1)
			go func() { saved <- save("cpu", "profile?seconds=5") }()
			var ours figures
			for len(saved) == 0 {
				ours.add(j.run(t, millrace, stack.Patience, nil))
			}
			stack.Check(t, <-saved)
			stack.Check(t, save("heap", "allocs"))
			results.add(p.title, ours.rate, ours.cores, ours.perCPU, megabytes(millrace.worker.PeakRSS(t)))
		})
	}
	fmt.Print(results)
	t.Logf("the profiles are in %s; open them with go tool pprof", b.out)
}
