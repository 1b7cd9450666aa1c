package expr

import (
	"errors"
	"regexp"
	resyntax "regexp/syntax"
)

const (
	// copyingSteps is the work of a text function for each byte. It may allocate, and so bounds memory too.
	copyingSteps = 4
	// maxPatternSize is the most instructions that the regular expressions of one clause compile to.
	maxPatternSize = 50_000
)

// ErrPatternSize is wrapped by the error for such expressions.
var ErrPatternSize = errors.New("the regular expressions compile to over 50,000 steps; lower the counts in {}, or use fewer")

// meter makes the arguments count toward the row's work.
func (c *Compiler) meter(args []term, steps int) {
	for i := range args {
		if row, eval := c.Row, args[i].eval; row.MaxWork > 0 && !args[i].isConstant {
			args[i].eval = func() Value {
				if v := eval(); row.spend(steps * len(v.Str)) {
					return v
				}
				return Value{}
			}
		}
	}
}

func (r *Row) spend(steps int) bool {
	r.Work += steps
	return !r.Exhausted()
}

// Exhausted reports whether the current record has taken more than MaxWork.
func (r *Row) Exhausted() bool { return r.Work > r.MaxWork && r.MaxWork > 0 }

// pattern is a regular expression, and the most steps that it takes for each byte. A match cannot be interrupted, so it is paid for beforehand.
type pattern struct {
	*regexp.Regexp
	size int
}

func compilePattern(text string) (*pattern, error) {
	parsed, err := resyntax.Parse(text, resyntax.Perl)
	if err != nil {
		return nil, err
	}
	size := sizeOf(parsed)
	if size > maxPatternSize {
		return nil, ErrPatternSize
	}
	compiled, err := regexp.Compile(text)
	return &pattern{compiled, size}, err
}

// sizeOf is about the number of instructions.
func sizeOf(r *resyntax.Regexp) int {
	size := 1
	if r.Op == resyntax.OpLiteral {
		size = len(r.Rune)
	}
	for _, sub := range r.Sub {
		size += sizeOf(sub)
	}
	if r.Op == resyntax.OpRepeat {
		size *= max(r.Min+1, r.Max)
	}
	return size
}
