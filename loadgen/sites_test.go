package loadgen

import (
	"strings"
	"testing"
)

func runSmallSites(t *testing.T, data Distribution, dimensions, rate int) SitesResult {
	t.Helper()
	s := SitesScenario{Data: data, Spread: 0.05, Sites: 3, Dimensions: dimensions, Rate: rate, WindowSeconds: 20, Steps: 10}
	steps := 0
	r, err := RunSites(t.Context(), s, func() { steps++ })
	if err != nil || steps != s.TotalSteps() {
		t.Fatalf("%d of %d steps: %v", steps, s.TotalSteps(), err)
	}
	return r
}

func TestEachProtocolSendsLessThanTheLast(t *testing.T) {
	skipSimulationIfShort(t)
	independent, anti := runSmallSites(t, Independent, 4, 40), runSmallSites(t, AntiCorrelated, 4, 40)
	for _, r := range []SitesResult{independent, anti} {
		if r.BODS != 1 || r.BOTS >= r.BODS || r.BOCS >= r.BOTS || r.BOCS <= 0 {
			t.Errorf("shares out of order: %+v", r)
		}
	}
	if anti.BOCS <= independent.BOCS {
		t.Errorf("anti-correlated data sent %v, independent %v", anti.BOCS, independent.BOCS)
	}
	if again := runSmallSites(t, AntiCorrelated, 4, 40); again.BOTS != anti.BOTS || again.BOCS != anti.BOCS {
		t.Errorf("one seed gave %+v and %+v", anti, again)
	}
}

func TestBOTSSendsOneRecordAStepInOneDimension(t *testing.T) {
	if r := runSmallSites(t, Independent, 1, 40); r.BOTS != 1.0/40 {
		t.Errorf("BOTS sent %v", r.BOTS)
	}
}

func TestSitesReportDrawsEachSeries(t *testing.T) {
	sweep := SitesSweep{
		runSmallSites(t, Independent, 2, 10), runSmallSites(t, Independent, 3, 10),
		runSmallSites(t, Independent, 3, 5), runSmallSites(t, AntiCorrelated, 3, 5),
	}
	var page strings.Builder
	if err := sweep.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for _, title := range []string{"independent, 10 records/s", "independent, 3 dimensions", "(spread 0.05), 5 records/s"} {
		if !strings.Contains(page.String(), title) {
			t.Errorf("the page lacks %q", title)
		}
	}
	if got := len(sweep.sections()); got != 3 {
		t.Errorf("%d sections, want 3", got)
	}
}

func TestSharingSendsFewerBytesThanBOCS(t *testing.T) {
	for _, data := range []Distribution{Independent, AntiCorrelated} {
		r, err := RunSites(t.Context(), SitesScenario{Data: data, Spread: 0.05, Sites: 8, Dimensions: 4, Rate: 40, WindowSeconds: 20, Steps: 10}, func() {})
		if err != nil || r.Shared >= r.BOCS || r.SharedBytes >= 1 || r.SharedPeak > 2 {
			t.Errorf("%+v, %v", r, err)
		}
	}
}
