package query_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/query"
)

type printer struct{}

func (printer) Rows(lines []byte, _ int) { fmt.Printf("%s", lines) }
func (printer) End(err error)            { fmt.Println("ended:", err) }

func Example() {
	q, err := query.Parse("SELECT level, count(*) AS n FROM events GROUP BY level")
	if err != nil {
		log.Fatal(err)
	}
	engine, _ := query.NewEngine(query.Options{})
	_ = engine.Add("levels", q, printer{}, nil)
	records := `{"level":"info"}` + "\n" + `{"level":"info","_weight":4}` + "\n"
	_ = engine.Process(context.Background(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(records), Count: 2}}})
	_ = engine.Close()
	// Output:
	// {"level":"info","n":5}
	// ended: <nil>
}
