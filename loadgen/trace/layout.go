package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// layout says which fields of a file hold what.
type layout struct {
	kind              Kind // empty for numbers that may be counts or rates
	time, date, value string
	per               time.Duration // that a value counts; 0 for counts whose rows show it
}

// chooseLayout goes by the names of the fields, and by the first rows.
func chooseLayout(s *sample, o Options) (l layout, err error) {
	if l.time, err = s.find(o.Time, "--time"); err != nil {
		return l, err
	}
	if l.value, err = s.find(o.Column, "--column"); err != nil {
		return l, err
	}
	if l.time == "" {
		l.time = s.timeColumn(l.value)
	}
	others := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return name == l.time })
	if isClock(s.first(l.time)) {
		if dates := named(others, []string{"date", "day"}); len(dates) > 0 {
			l.date = others[dates[0]]
			others = slices.Delete(others, dates[0], dates[0]+1)
		}
	}
	if l.time == "" && len(s.names) > 1 {
		return l, fmt.Errorf("cannot tell which of the fields %.30q holds the time; name it with --time", s.names)
	}
	if l.value == "" {
		if l.value, err = s.valueColumn(l.time, others, o); err != nil {
			return l, err
		}
	}
	switch m := measureOf(l.value); {
	case l.value == "" && o.Per > 0:
		return l, errors.New("--per is for counts, and no column of them was found; name it with --column, or leave out --per if each row is one event")
	case l.value == "":
		l.kind = Events
	case o.Per > 0:
		l.kind, l.per = cmp.Or(m.kind, Counts), o.Per
	case s.headerless || l.time == "" && m.kind != Rates:
		l.kind, l.per = Rates, time.Second
	default:
		l.kind, l.per = m.kind, m.per
	}
	return l, nil
}

func (s *sample) timeColumn(value string) string {
	for _, i := range named(s.names, timeNames) {
		if name := s.names[i]; name != value && measureOf(name).kind == "" && (len(s.names) <= 2 || s.holds(name, isTime)) {
			return name
		}
	}
	for _, name := range s.names {
		if s.holds(name, isDate) {
			return name
		}
	}
	if len(s.names) != 2 {
		return ""
	}
	if first := s.names[0]; first == value || measureOf(first).kind != "" {
		return s.names[1]
	}
	return s.names[0]
}

// valueColumn is empty if each row is an event.
func (s *sample) valueColumn(timeName string, others []string, o Options) (string, error) {
	numeric := slices.DeleteFunc(slices.Clone(others), func(name string) bool { return !s.holds(name, isNumber) })
	plain := slices.DeleteFunc(slices.Clone(numeric), func(name string) bool { return !measureOf(name).plain })
	if rates := slices.DeleteFunc(slices.Clone(plain), func(name string) bool { return measureOf(name).kind != Rates }); len(rates) > 0 {
		plain = rates
	}
	saidEvents := o.Time != "" && o.Per == 0
	switch {
	case len(others) == 1 && (measureOf(others[0]).plain || timeName == "" || len(numeric) == 1 && !saidEvents):
		return others[0], nil
	case saidEvents:
		if len(plain) > 0 {
			o.notice("each row is read as one event; if the column %.40q holds the load, give --column", plain[0])
		}
		return "", nil
	case len(plain) == 1:
		return plain[0], nil
	case len(numeric) == 1 && o.Per > 0:
		return numeric[0], nil
	}
	for i, name := range numeric {
		if measureOf(name).kind != "" || slices.Contains(named(numeric, vagueWords), i) || s.headerless && !s.repeats(timeName) {
			return "", fmt.Errorf("cannot tell whether the column %.40q holds the load; if so, give --column with its name, and if each row is one event, give --time %.40q", name, timeName)
		}
	}
	return "", nil
}

// meaning says in words how the rows are read.
func (l layout) meaning(interval time.Duration) string {
	switch l.kind {
	case Events:
		return "one event for each row"
	case Counts:
		return fmt.Sprintf("counts for each %s in the column %.40q", Span(interval.Seconds()), l.value)
	}
	unit := map[time.Duration]string{time.Second: "second", time.Minute: "minute", time.Hour: "hour"}[l.per]
	return fmt.Sprintf("rates per %s in the column %.40q", cmp.Or(unit, Span(l.per.Seconds())), l.value)
}
