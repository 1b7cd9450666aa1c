package field_test

import (
	"fmt"

	"github.com/tidegate/tidegate/sinks/field"
)

func ExampleSet() {
	total, _ := field.Parse("order.total")
	buyer, _ := field.Parse("buyer")
	set := field.NewSet(total, buyer)
	values := set.Find([]byte(`{"Order":{"Total":12.5},"tags":["a","b"]}`))
	fmt.Println(values[0].Number())
	fmt.Println(set.Check())
	// Output:
	// 12.5 true
	// no record so far has the field "buyer"; fields seen: "Order.Total", "tags.0"
}

func ExampleTimeReader() {
	reader, _ := field.NewTimeReader("ms")
	for _, value := range []string{`1500`, `"31/01/1970"`, `"02/01/1970"`, `"01/31/1970"`} {
		fmt.Println(reader.Micros(field.Value(value)))
	}
	// Output:
	// 1500000 <nil>
	// 2592000000000 <nil>
	// 86400000000 <nil>
	// 0 "01/31/1970" has day and month in another order than earlier records; write the year first, as in 2024-01-31
}
