package execsink_test

import (
	"fmt"

	"github.com/tidegate/tidegate/sinks/execsink"
)

func ExampleNew() {
	_, err := execsink.New("python3 job.py > out.txt", execsink.Options{})
	fmt.Println(err)
	// Output: the command has an unquoted >, but no shell runs it: write exec:sh -c 'COMMAND', or quote the >
}
