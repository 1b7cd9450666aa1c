package dominance_test

import (
	"fmt"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
)

func ExampleMaintainer() {
	offers := dominance.NewMaintainer(2) // price and days to deliver
	show := func(p dominance.Point, joined bool) { fmt.Printf("%s joined: %v\n", p.Record, joined) }
	offers.Add(dominance.Point{ID: 1, Until: 60, Values: []float64{10, 2}, Record: []byte("best")})
	offers.Add(dominance.Point{ID: 2, Until: 90, Values: []float64{12, 3}, Record: []byte("newer")})
	offers.Changes(show)
	offers.Advance(61)
	offers.Changes(show)
	// Output:
	// best joined: true
	// best joined: false
	// newer joined: true
}
