package loadgen

import "testing"

func TestInboundBytesGrowWithTheSites(t *testing.T) {
	s := SitesScenario{Data: Independent, Sites: 4, Dimensions: 3, Rate: 20, WindowSeconds: 10, Steps: 20}
	few, err := RunScale(t.Context(), s, func() {})
	if err != nil {
		t.Fatal(err)
	}
	s.Sites *= 10
	many, err := RunScale(t.Context(), s, func() {})
	if ratio := many.InboundBytesPerSecond / few.InboundBytesPerSecond; err != nil || !(ratio > 8 && ratio < 12) {
		t.Errorf("%v; %+v and %+v", err, few, many)
	}
}

// BenchmarkThousandSites is for profiles of the coordinator.
func BenchmarkThousandSites(b *testing.B) {
	for b.Loop() {
		r, err := RunScale(b.Context(), SitesScenario{Data: Independent, Sites: 1000, Dimensions: 4, Rate: 50, WindowSeconds: 30, Steps: 30}, func() {})
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(r.Cores, "cores")
	}
}
