package dashboard

import (
	"math"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/web"
)

// AddHistory adds a lane's figures after a Unix time, as a row of numbers for each second.
func AddHistory(routes map[string]web.Route, doctor *diagnosis.Doctor) {
	routes["/dashboard/history"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		rows := [][9]float64{}
		for _, s := range doctor.History(string(ctx.QueryArgs().Peek("lane")), int64(ctx.QueryArgs().GetUintOrZero("after"))) {
			rows = append(rows, [...]float64{
				float64(s.At), float64(s.Received), float64(s.Rejected), float64(s.Processed), float64(s.Late), float64(s.Shed),
				short(s.PredictedRate), short(s.OldestAgeSeconds), short(s.DeadlineSeconds),
			})
		}
		web.JSON(ctx, fasthttp.StatusOK, rows)
	}}
}

// short drops the digits that widening would make up.
func short(value float32) float64 { return math.Round(float64(value)*1e4) / 1e4 }
