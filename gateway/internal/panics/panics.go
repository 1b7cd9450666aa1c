// Package panics keeps a processor's panic from ending the process.
package panics

import (
	"fmt"
	"runtime/debug"

	"github.com/tidegate/tidegate/sinks"
)

// Guard turns a panic into a refusal: the same batch would only panic again.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w after a panic: %v\n%s", sinks.ErrRefused, cause, debug.Stack())
		}
	}()
	return work()
}
