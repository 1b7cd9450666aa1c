package filesink_test

import (
	"context"
	"os"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/filesink"
)

func Example() {
	batch := &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(`{"id":1}` + "\n"), Count: 1}}}
	if err := filesink.New(os.Stdout).Process(context.Background(), batch); err != nil {
		panic(err)
	}
	// Output: {"id":1}
}
