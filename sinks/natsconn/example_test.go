package natsconn_test

import (
	"fmt"
	"log"

	"github.com/tidegate/tidegate/sinks/natsconn"
)

func ExampleParse() {
	target, err := natsconn.Parse("nats+tls://user:secret@a,b:4333/orders.eu", natsconn.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(target.Subject, target)
	// Output: orders.eu tls://a:4222,b:4333/orders.eu
}
