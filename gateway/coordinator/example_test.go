package coordinator_test

import (
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/coordinator"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// A site sends its skyline to a coordinator: only records that nothing beats travel.
func Example() {
	dimensions, err := skyline.ParseDimensions("price min, rating max")
	if err != nil {
		log.Fatal(err)
	}
	spec := skyline.Spec{Dimensions: dimensions, Window: time.Minute}
	hub, err := coordinator.Start(coordinator.Config{HTTPAddr: "127.0.0.1:0", Spec: spec})
	if err != nil {
		log.Fatal(err)
	}

	site, err := skyline.NewProcessor(skyline.Options{Spec: spec, Site: "east"})
	if err != nil {
		log.Fatal(err)
	}
	link, err := coordinator.NewLink("http://"+hub.HTTPAddr(), nil, zerolog.Nop())
	if err != nil {
		log.Fatal(err)
	}
	finish := link.Forward(site)
	g, err := gateway.Start(gateway.Config{Lanes: []gateway.Lane{{Name: "skyline", Processor: site}}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := g.Ingest(strings.NewReader(`{"price":10,"rating":5} {"price":12,"rating":4}`)); err != nil {
		log.Fatal(err)
	}
	if err := g.Close(); err != nil { // it closes the site too
		log.Fatal(err)
	}
	finish()

	fmt.Println(site.Stats().Sent, "of 2 records went to the coordinator")
	if err := hub.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: 1 of 2 records went to the coordinator
}
