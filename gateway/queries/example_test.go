package queries_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ringbuf"
)

func Example() {
	registry, err := queries.New(queries.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := registry.Add(queries.Definition{Name: "slow", SQL: "SELECT ms FROM events WHERE ms > 100"}, nil); err != nil {
		log.Fatal(err)
	}
	// In a gateway, the lane makes this call.
	batch := ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte("{\"ms\":20}\n{\"ms\":250}\n"), Count: 2, Weight: 1}}}
	if err := registry.Process(context.Background(), &batch); err != nil {
		log.Fatal(err)
	}
	page := registry.Results("slow").Read(0, 10)
	fmt.Printf("%d %s", page.Cursor, page.Rows[0])
	// Output: 1 {"ms":250}
}
