package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tidegate/tidegate/sinks/skyline"
)

func canBeReadTwice(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return path == "-" || err != nil || !info.Mode().IsRegular()
	})
}

// runInOrder spares files that are in order of time the sorting. It shows nothing until it knows that they are, and reports whether they were.
func (s *fileSkyline) runInOrder(paths []string, out lineBuffer) (bool, error) {
	held, options, input := new(heldRows), s.Options, s.input
	defer held.close()
	var ofInput, ofRecords []string
	input.tell = func(format string, args ...any) { ofInput = append(ofInput, fmt.Sprintf(format, args...)) }
	options.Changes, options.Warn = held, func(err error) { ofRecords = append(ofRecords, err.Error()) }
	processor, err := asUsage(skyline.NewProcessor(options))
	if err != nil {
		return true, err
	}
	err = processor.ProcessInOrder(func(take func([]byte) error) error {
		return input.read(paths, func(lines []byte, _ int) error { return take(lines) })
	})
	if processor.Close() != nil || errors.Is(err, skyline.ErrDisorder) { // sorting needs no room for the result
		return false, nil
	}
	for _, text := range append(ofInput, ofRecords...) {
		tell("%s", text)
	}
	if err != nil {
		return true, err
	}
	return true, errors.Join(cmp.Or(held.copyTo(out), out.Flush()), reportSkipped(processor, uint64(input.records)))
}
