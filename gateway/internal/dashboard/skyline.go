package dashboard

import (
	"hash/maphash"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const maxPoints = 2000

// Skyline is a skyline that can be plotted.
type Skyline interface {
	Current() skyline.State
	Dimensions() []skyline.Dimension
}

type plot struct {
	Axes    []axis  `json:"axes"`
	Exact   bool    `json:"exact"`
	Records int     `json:"records"`
	Points  []point `json:"points"`
}

type axis struct {
	Field string `json:"field"`
	Max   bool   `json:"max"`
}

type point struct {
	ID     string    `json:"id"` // equal records share one
	Values []float64 `json:"values"`
	Record string    `json:"record"`
}

// AddSkyline adds the points of the scatter plot, and the whole record of each.
func AddSkyline(routes map[string]web.Route, source Skyline) {
	routes["/dashboard/skyline"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		web.JSON(ctx, fasthttp.StatusOK, plotOf(source.Current(), source.Dimensions()))
	}}
	routes["/dashboard/point"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		for _, record := range source.Current().Records {
			if idOf(record) == string(ctx.QueryArgs().Peek("id")) {
				web.JSON(ctx, fasthttp.StatusOK, string(record))
				return
			}
		}
		web.Refuse(ctx, fasthttp.StatusNotFound, "the record has left the skyline")
	}}
}

var idSeed = maphash.MakeSeed()

func idOf(record []byte) string { return strconv.FormatUint(maphash.Bytes(idSeed, record), 36) }

// plotOf takes an even choice of a skyline that has more than maxPoints.
func plotOf(state skyline.State, dimensions []skyline.Dimension) plot {
	p := plot{Exact: state.Exact, Records: len(state.Records), Points: make([]point, min(len(state.Records), maxPoints))}
	var paths []field.Path
	for _, d := range dimensions {
		paths, p.Axes = append(paths, d.Field), append(p.Axes, axis{d.Field.String(), d.Max})
	}
	fields := field.NewSet(paths...)
	for i := range p.Points {
		record := state.Records[i*len(state.Records)/len(p.Points)]
		p.Points[i].ID, p.Points[i].Record = idOf(record), excerpt(record, maxExcerptBytes)
		for _, value := range fields.Find(record) {
			number, _ := value.Number() // the skyline has skipped the records that lack one
			p.Points[i].Values = append(p.Points[i].Values, number)
		}
	}
	return p
}
