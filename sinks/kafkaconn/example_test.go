package kafkaconn_test

import (
	"fmt"
	"log"

	"github.com/tidegate/tidegate/sinks/kafkaconn"
)

func ExampleNew() {
	conn, err := kafkaconn.New("kafka+tls://ingest:secret@one:9093,two:9093/events?sasl=scram-sha-512", kafkaconn.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(conn.Topic(), "-", conn.Ready())
	// Output: events - not connected to Kafka yet
}
