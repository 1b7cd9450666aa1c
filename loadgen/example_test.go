package loadgen_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tidegate/tidegate/loadgen"
)

func ExampleSimulate() {
	load := loadgen.Wave{Low: 10_000, High: 30_000, Period: 4 * time.Second, Length: 12 * time.Second}.Square()
	for _, deadline := range []time.Duration{100 * time.Millisecond, 2 * time.Second} {
		result, err := loadgen.Simulate(loadgen.Scenario{
			Load: load, Job: loadgen.Job{Capacity: []float64{20_000}}, Deadline: deadline, Policy: loadgen.Adaptive,
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("T = %v: P = %.1f\n", deadline, result.P)
	}
	// Output:
	// T = 100ms: P = 0.8
	// T = 2s: P = 1.0
}
