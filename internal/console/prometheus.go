package console

import (
	"context"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/shards/replicaset"
)

func (c *Console) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), prometheus.CollectorFunc(c.collect))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collect reads the proxy's own counters at each scrape, so Prometheus adds no work to a statement.
func (c *Console) collect(to chan<- prometheus.Metric) {
	of := func(kind prometheus.ValueType) func(name, help string, value float64, labels prometheus.Labels) {
		return func(name, help string, value float64, labels prometheus.Labels) {
			to <- prometheus.MustNewConstMetric(prometheus.NewDesc("shoal_"+name, help, nil, labels), kind, value)
		}
	}
	gauge, counter := of(prometheus.GaugeValue), of(prometheus.CounterValue)
	one := map[bool]float64{true: 1}

	v := c.engine.Views.Vitals()
	gauge("build_info", "Always 1.", 1, prometheus.Labels{"version": c.version})
	gauge("ready", "Whether /readyz is green.", one[!v.Draining && c.engine.Member.CanServe(context.Background())], nil)
	gauge("leader", "Whether this proxy does the cluster's periodic work.", one[v.Leads], nil)
	gauge("gossip_peers", "Other proxies that gossip takes to be alive.", float64(v.Peers), nil)
	gauge("clients", "Clients that are connected.", float64(v.Clients), nil)
	counter("connections_total", "Clients that have come.", float64(v.Arrivals), nil)
	counter("connections_refused_total", "Clients turned away by --max-connections.", float64(v.TurnedAway), nil)
	counter("failed_logins_total", "Logins that failed.", float64(v.FailedLogins), nil)
	gauge("transactions_in_doubt", "Transactions whose prepared branches are waiting for recovery.",
		float64(v.InDoubt), nil)
	counter("deadlocks_total", "Statements ended to break a deadlock across nodes.", float64(v.Deadlocks), nil)

	readers := c.engine.Log.LocalReaders()
	gauge("log_readers", "Clients that are reading the binary log.", float64(len(readers)), nil)
	for _, r := range readers {
		labels := prometheus.Labels{"connection": fmt.Sprint(r.ID), "server_id": fmt.Sprint(r.ServerID)}
		gauge("log_reader_lag_seconds", "Age of the oldest commit that it has not been sent.", r.Lag.Seconds(), labels)
		counter("log_reader_transactions_total", "Transactions that it has been sent.", float64(r.Transactions), labels)
	}

	totals := c.engine.Statements.Totals()
	counter("statement_errors_total", "Statements that failed.", float64(totals.Failed), nil)
	counter("rows_pulled_total", "Rows that the nodes have sent for clients' statements.", float64(totals.Rows), nil)
	for i, h := range totals.ByReach {
		buckets, below := map[float64]uint64{}, uint64(0)
		for j, bound := range metrics.Bounds {
			below += h.Buckets[j]
			buckets[bound.Seconds()] = below
		}
		desc := prometheus.NewDesc("shoal_statement_duration_seconds",
			"Statements, by the number of nodes that they asked.", nil, prometheus.Labels{"nodes": metrics.Reaches[i]})
		to <- prometheus.MustNewConstHistogram(desc, h.Count(), h.Sum.Seconds(), buckets)
	}

	for _, node := range c.engine.Nodes.States() {
		labels := prometheus.Labels{"node": node.Address}
		gauge("node_up", "Whether the node answers this proxy's pings.", one[node.Failure == nil], labels)
		gauge("node_ping_seconds", "Round trip of the latest ping.", node.RoundTrip.Seconds(), labels)
		gauge("node_connections", "Connections that are open to the node.", float64(node.Open), labels)
		gauge("node_connections_in_use", "Connections that clients have now.", float64(node.InUse), labels)
		gauge("node_connections_limit", "Connections that clients may have at once.", float64(node.Capacity), labels)
		gauge("node_unsafe", "Whether a failover could lose acknowledged commits.", one[node.Unsafe != ""], labels)
		gauge("node_term", "The term of the node's primary.", float64(node.Term), labels)
		counter("node_failovers_total", "Changes of primary that this proxy has followed.",
			float64(node.FailoverCount), labels)
		for _, server := range node.Servers {
			labels := prometheus.Labels{"node": node.Address, "server": server.Address}
			gauge("server_up", "Whether the server answers this proxy.", one[server.Failure == nil], labels)
			gauge("server_primary", "Whether it is the primary.", one[server.Role == replicaset.Primary], labels)
			gauge("server_faulty", "Whether something is wrong with its replication.", one[server.Fault != ""], labels)
			if server.Role == replicaset.Replica {
				gauge("server_lag_seconds", "Age of the oldest commit that it lacks.", server.Lag.Seconds(), labels)
			}
		}
	}
}
