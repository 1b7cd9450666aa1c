package kafkasource_test

import (
	"fmt"
	"log"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/kafkasource"
)

func ExampleNew() {
	source, err := kafkasource.New("kafka://localhost:9092/events", kafkasource.Options{Group: "edge"})
	if err != nil {
		log.Fatal(err)
	}
	defer source.Close()
	config := gateway.Config{Sources: []gateway.NamedSource{{Name: "events", Source: source}}}
	fmt.Println(config.Sources[0].Name, "-", source.Ready())
	// Output: events - not connected to Kafka yet
}
