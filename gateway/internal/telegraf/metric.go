package telegraf

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidegate/tidegate/gateway/internal/convert"
)

// A line is read as InfluxDB reads it: any byte may stand in a name, and a backslash before any but these stays.
var (
	measurementUnescaper = strings.NewReplacer(`\,`, ",", `\ `, " ")
	keyUnescaper         = strings.NewReplacer(`\,`, ",", `\ `, " ", `\=`, "=")
	stringUnescaper      = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

var errTimestamp = errors.New("the timestamp is no time between the years 1678 and 2262; check ?precision=")

// asText reads a byte that is not UTF-8 as Latin-1. One mark for all of them would make series one that InfluxDB keeps apart.
func asText(line []byte) string {
	if utf8.Valid(line) {
		return string(line)
	}
	var text strings.Builder
	for len(line) > 0 {
		r, size := utf8.DecodeRune(line)
		if size == 1 {
			r = rune(line[0])
		}
		text.WriteRune(r)
		line = line[size:]
	}
	return text.String()
}

// cutName ends before the first of stops that follows no backslash.
func cutName(text, stops string, unescaper *strings.Replacer) (name, rest string) {
	for end := 0; ; end++ {
		at := strings.IndexAny(text[end:], stops)
		if at < 0 {
			return unescaper.Replace(text), ""
		}
		if end += at; end == 0 || text[end-1] != '\\' {
			return unescaper.Replace(text[:end]), text[end:]
		}
	}
}

// cutKey follows the separator that text begins with.
func cutKey(text, of string) (key, rest string, err error) {
	key, rest = cutName(text[1:], ",= ", keyUnescaper)
	if key == "" || !strings.HasPrefix(rest, "=") {
		return "", "", fmt.Errorf("expected a %s as KEY=VALUE at %.30q", of, text[1:])
	}
	return key, rest[1:], nil
}

func writeMetric(w *convert.Writer, line string, precision time.Duration, now time.Time) (err error) {
	name, rest := cutName(line, ", ", measurementUnescaper)
	if name == "" {
		return errors.New("the measurement has no name")
	}
	w.Begin('{')
	w.Key("name").Text(name)
	w.Key("tags").Begin('{')
	for strings.HasPrefix(rest, ",") {
		var key, value string
		if key, rest, err = cutKey(rest, "tag"); err != nil {
			return err
		}
		if value, rest = cutName(rest, ", ", keyUnescaper); value == "" {
			return fmt.Errorf("the tag %.30q has no value", key)
		}
		w.Key(key).Text(value)
	}
	w.End('}')
	if rest, err = writeFields(w, rest); err != nil {
		return err
	}
	nanoseconds := now.UnixNano()
	if unit, digits := int64(precision), strings.TrimSpace(rest); digits != "" {
		count, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || count > math.MaxInt64/unit || count < math.MinInt64/unit {
			return errTimestamp
		}
		nanoseconds = count * unit
	}
	w.Key("timestamp").Seconds(nanoseconds)
	w.End('}')
	return nil
}

func writeFields(w *convert.Writer, text string) (rest string, err error) {
	var unsigned []string // JSON has no way to show it
	w.Key("fields").Begin('{')
	for rest = "," + strings.TrimLeft(text, " "); strings.HasPrefix(rest, ","); {
		var key string
		if key, rest, err = cutKey(rest, "field"); err != nil {
			return "", err
		}
		value := rest[:valueSize(rest)]
		if !writeValue(w.Key(key), value) {
			return "", fmt.Errorf("the field %.30q has %.30q, which is no number, truth value or string in quotes", key, value)
		}
		if rest = rest[len(value):]; strings.HasSuffix(value, "u") {
			unsigned = append(unsigned, key)
		}
	}
	if w.End('}'); len(unsigned) > 0 {
		w.Key("unsigned").Begin('[')
		for _, key := range unsigned {
			w.Text(key)
		}
		w.End(']')
	}
	return rest, nil
}

// valueSize is 0 for a string that does not end.
func valueSize(text string) int {
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexAny(text, ", "); end >= 0 {
			return end
		}
		return len(text)
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

func writeValue(w *convert.Writer, value string) (ok bool) {
	if value == "" {
		return false
	}
	var err error
	switch body, last := value[:len(value)-1], value[len(value)-1]; {
	case value[0] == '"':
		w.Text(stringUnescaper.Replace(body[1:]))
	case value[0] > '9':
		var truth bool
		truth, err = strconv.ParseBool(value)
		w.Literal(strconv.FormatBool(truth))
	case last == 'i':
		var number int64
		number, err = strconv.ParseInt(body, 10, 64)
		w.Literal(strconv.FormatInt(number, 10))
	case last == 'u':
		var number uint64
		number, err = strconv.ParseUint(body, 10, 64)
		w.Literal(strconv.FormatUint(number, 10))
	default:
		number, err := strconv.ParseFloat(value, 64)
		w.MarkedFloat(number)
		return err == nil && !strings.ContainsAny(value, "xXiI_")
	}
	return err == nil
}
