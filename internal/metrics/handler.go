// Package metrics serves a node's share of the cluster to Prometheus. All of it is
// read at the time of a scrape, so a node that nobody scrapes does no work for it.
//
// A name that starts with kafka_connect_ is the one that Strimzi's exporter rules
// give the same figure of Kafka Connect, so that its dashboard and alerts carry over.
package metrics

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/millrace/millrace/internal/access"
	"github.com/millrace/millrace/internal/control"
)

// Handler answers scrapes. A caller whose role is limited to a prefix gets the
// series of those connectors, and none of the node's.
func Handler(service *control.Service, log *slog.Logger) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gather := func() ([]*dto.MetricFamily, error) {
			var out series
			share := service.Share(r.Context())
			out.connectors(share.Connectors, service.About().Version)
			if !access.From(r.Context()).May(access.Viewer, "") {
				return out.filled(), nil
			}
			out.node(share, service.About(), service.Ready() == nil)
			families, err := process.Gather()
			return append(families, out.filled()...), err
		}
		promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{
			ErrorLog:      slog.NewLogLogger(log.Handler(), slog.LevelWarn),
			ErrorHandling: promhttp.ContinueOnError,
		}).ServeHTTP(w, r)
	})
}
