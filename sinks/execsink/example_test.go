package execsink_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/execsink"
)

// The child answers each record with a line, and only that confirms it.
func Example() {
	sink, err := execsink.New("python3 -u job.py", execsink.Options{Ack: true})
	if err != nil {
		log.Fatal(err)
	}
	if err := sink.Start(); err != nil {
		log.Fatal(err)
	}
	// In a gateway, the lane makes these calls.
	batch := ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(`{"price":12}` + "\n"), Count: 1}}}
	if err := errors.Join(sink.Process(context.Background(), &batch), sink.Close()); err != nil {
		log.Fatal(err)
	}
}

func ExampleNew_noShell() {
	_, err := execsink.New("python3 job.py > out.txt", execsink.Options{})
	fmt.Println(err)
	// Output: the command has an unquoted >, but no shell runs it: write exec:sh -c 'COMMAND', or quote the >
}
