package console

import (
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"
)

// controls are the characters that a terminal may take for a command.
var controls = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f]`)

// Visible writes each control character but tab and newline as JSON would.
func Visible(text string) string {
	return controls.ReplaceAllStringFunc(text, func(control string) string {
		code, _ := utf8.DecodeRuneInString(control)
		return fmt.Sprintf(`\u%04x`, code)
	})
}

// Harmless passes what it is given through [Visible], for a terminal.
type Harmless struct{ To io.Writer }

func (h Harmless) Write(p []byte) (int, error) {
	if _, err := io.WriteString(h.To, Visible(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
