package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/loadgen"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// offers makes the demo's records. Quick delivery and a good rating cost more, so many of them are on the skyline.
func offers() loadgen.Payload {
	random := rand.New(rand.NewPCG(1, 0))
	regions := []string{"east", "east", "east", "west", "west", "north"}
	return func(dst []byte, seq int) []byte {
		days, rating := 1+random.Float64()*9, 3+random.Float64()*2
		price := 10 + 60/days + 4*rating + 25*max(random.NormFloat64()+4, 0)/4
		return fmt.Appendf(dst, `{"seq":%d,"region":%q,"price":%.2f,"days":%.1f,"rating":%.1f}`+"\n",
			seq, regions[random.IntN(len(regions))], price, days, rating)
	}
}

func offerSkyline() (gateway.Lane, error) {
	dimensions, err := skyline.ParseDimensions("days min, price min, rating max")
	if err != nil {
		return gateway.Lane{}, err
	}
	processor, err := skyline.NewProcessor(skyline.Options{Spec: skyline.Spec{Dimensions: dimensions, Window: 10 * time.Second}})
	return gateway.Lane{Name: "skyline", Processor: processor}, err
}
