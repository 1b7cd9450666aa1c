package decode

import "errors"

// JSON decodes a stream of JSON objects.
type JSON struct {
	opts Options
	out  Output
}

// NewJSON returns a decoder that delivers to out.
func NewJSON(opts Options, out Output) *JSON { return &JSON{opts: opts.withDefaults(), out: out} }

// Write is not implemented yet.
func (d *JSON) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

// Close ends the input.
func (d *JSON) Close() error { return nil }

// Reset prepares for a new input.
func (d *JSON) Reset() {}
