package natssink_test

import (
	"fmt"
	"log"

	"github.com/tidegate/tidegate/sinks/natssink"
)

func ExampleNew() {
	sink, err := natssink.New("nats://localhost:4222/orders", natssink.Options{KeyField: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sink.Ready())
	// Output: the NATS sink has not been started
}
