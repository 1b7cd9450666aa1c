package kafkasink_test

import (
	"fmt"
	"log"

	"github.com/tidegate/tidegate/sinks/kafkasink"
)

func ExampleNew() {
	sink, err := kafkasink.New("kafka://localhost:9092/events", kafkasink.Options{KeyField: "user.id"})
	if err != nil {
		log.Fatal(err)
	}
	defer sink.Close()
	fmt.Println(sink.Ready()) // until Start
	// Output: not connected to Kafka yet
}
