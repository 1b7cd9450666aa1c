package gateway_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// A program embeds the gateway with a processor of its own.
func Example() {
	show := sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
		for record := range batch.Records() {
			fmt.Printf("%d %s\n", record.Seq, record.Data)
		}
		return nil
	})
	g, err := gateway.Start(gateway.Config{
		HTTPAddr: "127.0.0.1:0",
		Lanes:    []gateway.Lane{{Name: "show", Processor: show}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := g.Ingest(strings.NewReader(`[{"price":12}, {"price":7}]`)); err != nil {
		log.Fatal(err)
	}
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Stats().Lanes[0].Processed, "processed")
	// Output:
	// 0 {"price":12}
	// 1 {"price":7}
	// 2 processed
}
