package loadgen

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/tidegate/tidegate/loadgen/internal/chart"
)

// SitesSweep is the results of several settings.
type SitesSweep []SitesResult

// WriteSVG draws the shares sent and the times, against dimensions and against rate.
func (s SitesSweep) WriteSVG(w io.Writer) error {
	var all []chart.Chart
	for _, section := range s.sections() {
		all = append(all, section.Charts...)
	}
	return chart.WriteSVG(w, all)
}

// WriteHTML writes the same charts, with their figures, as one self-contained page.
func (s SitesSweep) WriteHTML(w io.Writer) error {
	return chart.WritePage(w, "Tidegate: what sites send", s.sections())
}

// sections has one for each series of results that differ in one setting alone, and one for each result in no series.
func (s SitesSweep) sections() (sections []chart.Section) {
	drawn := map[SitesScenario]bool{}
	add := func(axis string, setting func(*SitesScenario) *int, leastResults int) {
		for _, r := range s {
			series := slices.DeleteFunc(slices.Clone(s), func(other SitesResult) bool {
				*setting(&other.SitesScenario) = *setting(&r.SitesScenario)
				return other.SitesScenario != r.SitesScenario
			})
			if len(series) < leastResults || series[0] != r || leastResults == 1 && drawn[r.SitesScenario] {
				continue
			}
			slices.SortFunc(series, func(a, b SitesResult) int { return *setting(&a.SitesScenario) - *setting(&b.SitesScenario) })
			sections = append(sections, series.section(axis, setting))
			for _, member := range series {
				drawn[member.SitesScenario] = true
			}
		}
	}
	dimensions := func(s *SitesScenario) *int { return &s.Dimensions }
	add(dimensionsAxis, dimensions, 2)
	add("records/s at each site", func(s *SitesScenario) *int { return &s.Rate }, 2)
	add(dimensionsAxis, dimensions, 1)
	return sections
}

const dimensionsAxis = "dimensions"

func (s SitesSweep) section(axis string, setting func(*SitesScenario) *int) chart.Section {
	first := s[0]
	data, held := string(first.Data), fmt.Sprintf("%d dimensions", first.Dimensions)
	if first.Data == AntiCorrelated {
		data += fmt.Sprintf(" (spread %v)", first.Spread)
	}
	if axis == dimensionsAxis {
		held = fmt.Sprintf("%d records/s", first.Rate)
	}
	title := fmt.Sprintf("%s, %s, window %d s", data, held, first.WindowSeconds)
	shares := chart.Chart{Title: "Share sent: " + title, XTitle: axis, YTitle: "share of records"}
	times := chart.Chart{Title: "BOCS, time for each record: " + title, XTitle: axis, YTitle: "µs"}
	for _, r := range s {
		shares.X = append(shares.X, strconv.Itoa(*setting(&r.SitesScenario)))
		shares.Add("shared", r.Shared)
		shares.Add("BOCS", r.BOCS)
		shares.Add("BOTS", r.BOTS)
		shares.Add("BODS", r.BODS)
		times.Add("µs at the sites", r.SiteMicros)
		times.Add("µs at the coordinator", r.CoordinatorMicros)
	}
	times.X = shares.X
	return chart.Section{
		Title: title, Charts: []chart.Chart{shares, times}, Table: append(tableOf(shares), tableOf(times)[1:]...),
		Text: fmt.Sprintf("%d sites, measured for %d steps of a second once the window is full.", first.Sites, first.Steps),
	}
}
