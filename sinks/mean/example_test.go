package mean_test

import (
	"context"
	"os"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/mean"
)

func Example() {
	m, err := mean.New("x", os.Stdout)
	if err != nil {
		panic(err)
	}
	lines := []byte("{\"x\":1}\n{\"x\":2}\n{\"x\":6}\n{}\n")
	m.SeeWindow(sinks.Window{Records: &ringbuf.Batch{}, Size: 3, Step: 2})
	if err := m.Process(context.Background(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: lines, Count: 4}}}); err != nil {
		panic(err)
	}
	// Output:
	// {"field":"x","mean":1.5,"count":2}
	// {"field":"x","mean":4,"count":2}
}
