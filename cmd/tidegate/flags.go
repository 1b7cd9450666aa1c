package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
)

// flagSet declares flags that write straight into a command's settings. What a target holds beforehand is the default.
type flagSet struct {
	flags    []cli.Flag
	category string
	setters  map[string]func(values []string) error
	getters  map[string]func() string
}

func (s *flagSet) add(flag cli.Flag, get func() string, set func(values []string) error) {
	if s.setters == nil {
		s.setters, s.getters = map[string]func([]string) error{}, map[string]func() string{}
	}
	name := flag.Names()[0]
	s.flags, s.getters[name], s.setters[name] = append(s.flags, flag), get, set
}

// set writes to a flag's target directly, for settings that never pass through a command line.
func (s *flagSet) set(name string, values []string) error { return s.setters[name](values) }

func (s *flagSet) text(target *string, name, usage string) {
	flag := &cli.StringFlag{Name: name, Usage: usage, Value: *target, Destination: target, Category: s.category}
	s.add(flag, func() string { return *target }, func(values []string) error {
		*target = values[0]
		return nil
	})
}

func (s *flagSet) list(target *[]string, name, usage string) {
	flag := &cli.StringSliceFlag{Name: name, Usage: usage, Category: s.category, KeepSpace: true}
	flag.Action = func(_ *cli.Context, values []string) error { return s.set(name, values) }
	s.add(flag, func() string { return fmt.Sprintf("%q", *target) }, func(values []string) error {
		*target = values
		return checkNotJoined(name, values)
	})
}

func (s *flagSet) toggle(target *bool, name, usage string) {
	flag := &cli.BoolFlag{Name: name, Usage: usage, Destination: target, Category: s.category, DisableDefaultText: true}
	s.add(flag, func() string { return strconv.FormatBool(*target) }, func(values []string) (err error) {
		*target, err = strconv.ParseBool(values[0])
		return err
	})
}

func (s *flagSet) value(value flag.Getter, name, usage string) {
	flag := &cli.GenericFlag{Name: name, Usage: usage, Value: value, Category: s.category}
	s.add(flag, func() string { return fmt.Sprint(value.Get()) }, func(values []string) error { return value.Set(values[0]) })
}

// count is a whole number, which must be positive unless its default is 0.
func (s *flagSet) count(target *int, name, usage string) {
	s.value(newQuantity(target, strconv.Atoi, strconv.Itoa, "a whole number"), name, usage)
}

func (s *flagSet) duration(target *time.Duration, name, usage string) {
	s.value(newQuantity(target, time.ParseDuration, time.Duration.String, "a time with its unit, such as 500ms, 2s or 48h"), name, usage)
}

func (s *flagSet) size(target *int, name, usage string) {
	parse := func(text string) (int, error) {
		if strings.Contains(text, ",") { // it would be dropped, so that 1,5GB were 15
			return 0, strconv.ErrSyntax
		}
		bytes, err := humanize.ParseBytes(text)
		return int(min(bytes, 1<<50)), err
	}
	format := func(bytes int) string { return humanize.IBytes(uint64(bytes)) }
	s.value(newQuantity(target, parse, format, "a size such as 64KiB, 256MiB or 1.5GB"), name, usage)
}

// quantity is a flag value that cannot be negative, and can be zero only if that is its default.
type quantity[T ~int | ~int64 | ~float64] struct {
	target    *T
	parse     func(string) (T, error)
	format    func(T) string
	expected  string
	allowZero bool
}

func newQuantity[T ~int | ~int64 | ~float64](target *T, parse func(string) (T, error), format func(T) string, expected string) *quantity[T] {
	return &quantity[T]{target, parse, format, expected, *target == 0}
}

func (q *quantity[T]) Set(text string) error {
	value, err := q.parse(text)
	switch {
	case err != nil:
		return errors.New("give " + q.expected)
	case value > 0 || value == 0 && q.allowZero:
		*q.target = value
		return nil
	}
	return errors.New("it must be above zero")
}

func (q *quantity[T]) Get() any { return *q.target }

func (q *quantity[T]) String() string {
	if q.target == nil || *q.target == 0 {
		return ""
	}
	return q.format(*q.target)
}

func (s *flagSet) number(target *float64, name, usage string) {
	s.value(newQuantity(target, parseNumber, humanize.Ftoa, "a number"), name, usage)
}

func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err == nil && (math.IsInf(number, 0) || math.IsNaN(number)) {
		err = strconv.ErrRange
	}
	return number, err
}

// parseList reads the comma-separated values of a flag.
func parseList[T any](flag, text, example string, parse func(string) (T, error)) (values []T, err error) {
	for item := range strings.SplitSeq(text, ",") {
		value, err := parse(strings.TrimSpace(item))
		if err != nil {
			return nil, usagef("--%s cannot use %q; write it like %s", flag, item, example)
		}
		values = append(values, value)
	}
	return values, nil
}
