// Package prom writes one reading as Prometheus text.
package prom

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/VictoriaMetrics/metrics"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/sinks/console"
)

// ContentType is that of a page.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

const prefix = "tidegate_"

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Page is an answer of /metrics. Its values all come from one reading, so
// that the ledger adds up in every scrape, which live counters could not promise.
type Page struct{ Out io.Writer }

// Family starts a metric. A name that ends in _total is a counter, and any other a gauge.
func (p Page) Family(name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	p.describe(name, help, kind)
}

// Histogram starts a histogram.
func (p Page) Histogram(name, help string) { p.describe(name, help, "histogram") }

func (p Page) describe(name, help, kind string) {
	_, _ = fmt.Fprintf(p.Out, "# HELP %s%s %s\n# TYPE %[1]s%[2]s %[4]s\n", prefix, name, help, kind)
}

// Value writes a sample. labels are names and values in turn.
func (p Page) Value(name string, value float64, labels ...string) {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+labelEscaper.Replace(console.Visible(strings.ToValidUTF8(labels[i+1], "?")))+`"`)
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	metrics.WriteGaugeFloat64(p.Out, prefix+name, value)
}

// Single writes a metric that has one sample.
func (p Page) Single(name, help string, value float64) {
	p.Family(name, help)
	p.Value(name, value)
}

// Findings writes the open ones.
func (p Page) Findings(findings []stats.Finding) {
	for _, family := range []struct {
		name, help string
		value      func(stats.Finding) float64
	}{
		{"finding_open", "1 for each open finding.", func(stats.Finding) float64 { return 1 }},
		{"finding_records", "Records that an open finding has affected so far.", func(f stats.Finding) float64 { return float64(f.Records) }},
	} {
		p.Family(family.name, family.help)
		for _, f := range findings {
			if f.Ended == nil {
				p.Value(family.name, family.value(f), "code", f.Code, "severity", string(f.Severity), "lane", f.Lane, "label", f.Label, "source", f.Source)
			}
		}
	}
}

// Process writes the program's version and reloads, and its goroutines, CPU, memory and descriptors.
func (p Page) Process(program stats.Program) {
	p.Family("build_info", "1, with the program's version.")
	p.Value("build_info", 1, "version", program.Version, "goversion", runtime.Version())
	p.Single("reload_failures_total", "Reloads that failed, and left the old settings in place.", float64(cmp.Or(program.FailedReloads, new(atomic.Uint64)).Load()))
	p.Single("goroutines", "Goroutines in the process.", float64(runtime.NumGoroutine()))
	p.Single("log_lines_dropped_total", "Lines for standard error that its reader did not take in time.", float64(console.Log.Dropped()))
	metrics.WriteProcMetrics(p.Out)
	metrics.WriteFDMetrics(p.Out)
}

// OneIf is a condition as a value.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
