package status

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics have no labels: whoever can reach the address learns no name.
var metrics = []struct {
	name, help string
	kind       prometheus.ValueType
	value      func(Report) int64
}{
	{"fetched_bytes_total", "Bytes fetched from stores.", prometheus.CounterValue, func(r Report) int64 { return r.Fetched }},
	{"store_requests_total", "Requests made to stores.", prometheus.CounterValue, func(r Report) int64 { return r.Requests }},
	{"decoded_bytes_total", "Bytes decoded.", prometheus.CounterValue, func(r Report) int64 { return r.Decoded }},
	{"served_bytes_total", "Bytes given to the kernel or to clients.", prometheus.CounterValue, func(r Report) int64 { return r.Served }},
	{"reads_total", "Read requests answered.", prometheus.CounterValue, func(r Report) int64 { return r.Reads }},
	{"errors_total", "Requests that failed.", prometheus.CounterValue, func(r Report) int64 { return r.Failures }},
	{"cache_hits_total", "Blocks found in the cache.", prometheus.CounterValue, func(r Report) int64 { return r.Cache.Hits }},
	{"cache_misses_total", "Blocks not found in the cache.", prometheus.CounterValue, func(r Report) int64 { return r.Cache.Misses }},
	{"memory_bytes", "Memory in use, of --memory.", prometheus.GaugeValue, func(r Report) int64 { return r.Cache.MemoryUsed }},
	{"memory_limit_bytes", "The value of --memory.", prometheus.GaugeValue, func(r Report) int64 { return r.Cache.MemoryLimit }},
	{"cache_bytes", "Disk in use, of --cache-size.", prometheus.GaugeValue, func(r Report) int64 { return r.Cache.DiskUsed }},
	{"cache_limit_bytes", "The value of --cache-size.", prometheus.GaugeValue, func(r Report) int64 { return r.Cache.DiskLimit }},
	{"scans", "Scans that are running.", prometheus.GaugeValue, Report.runningScans},
	{"waiting_programs", "Programs blocked on the mount.", prometheus.GaugeValue, func(r Report) int64 { return int64(len(r.Waiters)) }},
	{"longest_wait_seconds", "The longest of their waits.", prometheus.GaugeValue, Report.longestWait},
	{"failing_paths", "Paths whose latest error stands.", prometheus.GaugeValue, func(r Report) int64 { return int64(len(r.Errors)) }},
	{"open_files", "Files that programs have open.", prometheus.GaugeValue, func(r Report) int64 { return r.OpenFiles }},
	{"inodes", "Inodes that the daemon holds.", prometheus.GaugeValue, func(r Report) int64 { return int64(r.Inodes) }},
}

func (r Report) runningScans() (count int64) {
	for _, scan := range r.Scans {
		if !scan.Paused {
			count++
		}
	}
	return count
}

func (r Report) longestWait() (seconds int64) {
	for _, waiter := range r.Waiters {
		seconds = max(seconds, int64(waiter.Waited))
	}
	return seconds
}

func (m Mount) collect(out chan<- prometheus.Metric) {
	report := m.report()
	for _, metric := range metrics {
		description := prometheus.NewDesc("dsfs_"+metric.name, metric.help, nil, nil)
		out <- prometheus.MustNewConstMetric(description, metric.kind, float64(metric.value(report)))
	}
}

// Metrics is an HTTP server for /metrics and /debug/pprof/.
type Metrics struct {
	// Addr is where it listens, which tells the port if 0 was asked for.
	Addr   net.Addr
	server *http.Server
}

// ServeMetrics serves the mount's figures and the daemon's profiles at
// address, a host and a port, until Close.
func ServeMetrics(address string, mount Mount) (*Metrics, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; give a free address such as 127.0.0.1:9464", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(mount.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	// Not pprof.Cmdline: the command line may hold tokens.
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends only with Close
	return &Metrics{listener.Addr(), server}, nil
}

// Close stops serving.
func (m *Metrics) Close() { _ = m.server.Close() }
