package checkpoint_test

import (
	"fmt"
	"time"

	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

// Here a checkpoint takes four times as long when the CPU is busy, which the forest learns and the simple estimate cannot.
func Example() {
	timer := checkpoint.NewTimer(10 * time.Second)
	idle := checkpoint.Sample{Features: checkpoint.Features{CPUShare: 0.1}, Duration: 25 * time.Millisecond}
	busy := checkpoint.Sample{Features: checkpoint.Features{CPUShare: 0.9}, Duration: 100 * time.Millisecond}
	for range 20 {
		timer.Observe(idle)
		timer.Observe(busy)
		if samples := timer.Training(); samples != nil {
			timer.Adopt(checkpoint.Train(samples, 1))
		}
	}
	fmt.Printf("%+v\n", timer.Plan(busy.Features))
	fmt.Printf("%.2f\n", timer.Importances()["cpu_share"])
	// Output:
	// {Predicted:100ms Interval:3.75s Timeout:5s Model:forest Conflict:false}
	// 1.00
}
