package sinks_test

import (
	"context"
	"fmt"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// A processor's error tells its lane what to do with the batch.
func ExampleFunc() {
	var job sinks.Processor = sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
		if batch.Len() > 2 {
			return fmt.Errorf("%d records: %w", batch.Len(), sinks.ErrTooLarge)
		}
		for record := range batch.Records() {
			fmt.Printf("%d %s\n", record.Seq, record.Data)
		}
		return nil
	})

	// In a gateway, the lane makes these calls.
	run := ringbuf.Run{Lines: []byte("{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n"), Count: 3}
	fmt.Println(job.Process(context.Background(), &ringbuf.Batch{Runs: []ringbuf.Run{run}}))
	head, _ := run.Cut(2)
	fmt.Println(job.Process(context.Background(), &ringbuf.Batch{Runs: []ringbuf.Run{head}}))
	// Output:
	// 3 records: batch too large
	// 0 {"n":1}
	// 1 {"n":2}
	// <nil>
}
