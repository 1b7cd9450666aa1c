package skyline_test

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/skyline"
)

func Example() {
	dimensions, err := skyline.ParseDimensions("price min, days min")
	if err != nil {
		log.Fatal(err)
	}
	offers, err := skyline.NewProcessor(skyline.Options{
		Spec: skyline.Spec{Dimensions: dimensions, Window: time.Minute}, TimeField: "t", Changes: os.Stdout,
	})
	if err != nil {
		log.Fatal(err)
	}
	// The second offer is beaten by the first until that leaves the window.
	lines := `{"t":0,"price":10,"days":2}
{"t":30,"price":12,"days":3}
{"t":70,"price":20,"days":1}
`
	// In a gateway, the lane makes these calls.
	batch := ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(lines), Count: 3}}}
	if err := errors.Join(offers.Process(context.Background(), &batch), offers.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"end":1,"op":"add","record":{"t":0,"price":10,"days":2}}
	// {"end":61,"op":"remove","record":{"t":0,"price":10,"days":2}}
	// {"end":61,"op":"add","record":{"t":30,"price":12,"days":3}}
	// {"end":71,"op":"add","record":{"t":70,"price":20,"days":1}}
}
