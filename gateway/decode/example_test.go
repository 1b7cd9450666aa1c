package decode_test

import (
	"fmt"
	"io"
	"strings"

	"github.com/tidegate/tidegate/gateway/decode"
)

type printer struct{}

func (printer) Records(lines []byte, _ int) error {
	fmt.Printf("%s", lines)
	return nil
}

func (printer) Invalid(line int, err error) { fmt.Printf("line %d: %v\n", line, err) }

func Example() {
	const input = `{"id": 1}
{"id": 2, "name": "cut sho
[
  {
    "id": 3
  }
]`
	decoder := decode.NewJSON(decode.Options{}, printer{})
	if _, err := io.Copy(decoder, strings.NewReader(input)); err != nil {
		fmt.Println(err)
	}
	if err := decoder.Close(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// {"id": 1}
	// line 2: found the end of the line in a string; close the string, or escape control characters (\n, \t, \u0000)
	// {"id":3}
}
