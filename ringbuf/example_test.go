package ringbuf_test

import (
	"fmt"

	"github.com/tidegate/tidegate/ringbuf"
)

func Example() {
	ring := ringbuf.New(ringbuf.NewPool(1<<20), ringbuf.WindowLimit{Records: 100, Bytes: 1 << 16})
	ring.Append(ringbuf.Run{Lines: []byte("a\nb\nc\nd\n"), Count: 4})
	ring.ShedOldest(1, func(run ringbuf.Run) { fmt.Printf("shed %q\n", run.Lines) })

	var batch ringbuf.Batch
	ring.Take(&batch, 2, 1<<16)
	for record := range batch.Records() {
		fmt.Printf("took %d: %s\n", record.Seq, record.Data)
	}
	ring.Confirm(&batch)

	usage := ring.Usage()
	fmt.Println(usage.Waiting, "waiting,", usage.Window, "in the window")
	// Output:
	// shed "a\n"
	// took 1: b
	// took 2: c
	// 1 waiting, 2 in the window
}
