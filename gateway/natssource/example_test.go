package natssource_test

import (
	"fmt"
	"log"

	"github.com/tidegate/tidegate/gateway/natssource"
)

func ExampleNew() {
	source, err := natssource.New("nats://localhost:4222/orders.*", natssource.Options{Group: "billing"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(source.Ready()) // until a gateway runs it, as one of its Config.Sources
	// Output: nats://localhost:4222/orders.*: not reading yet
}
