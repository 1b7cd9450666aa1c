package clickhouse

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

// converter appends a value as JSON that its type takes without change.
type converter func(row []byte, value field.Value) ([]byte, error)

var (
	errNoNumber = errors.New("is no number")
	errRange    = errors.New("is out of range")
	errDigits   = errors.New("has more decimal places than the column")

	integerType = regexp.MustCompile(`^(U?)Int(\d+)$`)
	uuid        = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

func converterOf(typeName string) converter {
	name, arguments, _ := strings.Cut(strings.TrimSuffix(typeName, ")"), "(")
	first, second, _ := strings.Cut(arguments, ", ")
	if match := integerType.FindStringSubmatch(name); match != nil {
		bits, _ := strconv.Atoi(match[2])
		return integer(bits, match[1] == "")
	}
	switch name {
	case "LowCardinality":
		return converterOf(arguments)
	case "SimpleAggregateFunction":
		return converterOf(second)
	case "Nullable":
		return nullable(converterOf(arguments))
	case "Array":
		return collection('[', ']', converterOf(arguments))
	case "Map":
		return collection('{', '}', converterOf(second))
	case "Float32":
		return float(math.MaxFloat32)
	case "Float64":
		return float(math.MaxFloat64)
	case "Decimal":
		precision, _ := strconv.Atoi(first)
		scale, _ := strconv.Atoi(second)
		return decimal(precision, scale)
	case "String", "FixedString":
		return text
	case "UUID":
		return identifier
	case "Date":
		return instant(1970, 2105, asDate)
	case "Date32":
		return instant(1900, 2299, asDate)
	case "DateTime":
		return instant(1970, 2105, func(row []byte, at time.Time) []byte { return strconv.AppendInt(row, at.Unix(), 10) })
	case "DateTime64":
		return instant(1900, 2261, ticks(first))
	}
	return func(row []byte, value field.Value) ([]byte, error) { return append(row, value...), nil } // the server checks it
}

func integer(bits int, signed bool) converter {
	least, end := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(bits))
	if signed {
		least.Neg(end.Rsh(end, 1))
	}
	surelyFits := len(end.String()) - 1
	return func(row []byte, value field.Value) ([]byte, error) {
		switch {
		case store.IsSmallCount(value, surelyFits):
			return append(row, value...), nil
		case value[0] == 't':
			return append(row, '1'), nil
		case value[0] == 'f':
			return append(row, '0'), nil
		}
		whole, fraction, ok := store.Decimal(value)
		switch {
		case !ok:
			return row, errNoNumber
		case fraction != "":
			return row, errDigits
		case len(whole) > 2*surelyFits+2:
			return row, errRange
		case len(whole) > surelyFits || whole[0] == '-' && !signed:
			if n, _ := new(big.Int).SetString(whole, 10); n.Cmp(least) < 0 || n.Cmp(end) >= 0 {
				return row, errRange
			}
		}
		return append(row, whole...), nil
	}
}

func float(most float64) converter {
	return func(row []byte, value field.Value) ([]byte, error) {
		const surelyFits = 30 // digits
		if value[0] > '"' && value[0] <= '9' && len(value) < surelyFits && bytes.IndexByte(value, 'e') < 0 && bytes.IndexByte(value, 'E') < 0 {
			return append(row, value...), nil
		}
		switch number, err := strconv.ParseFloat(strings.TrimSpace(store.Text(value)), 64); {
		case errors.Is(err, strconv.ErrRange), math.Abs(number) > most && !math.IsInf(number, 0):
			return row, errRange
		case err != nil:
			return row, errNoNumber
		default: // also "NaN" and "Infinity", as OTLP has them
			return append(row, strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(number, 'g', -1, 64), "+"))...), nil
		}
	}
}

func decimal(precision, scale int) converter {
	return func(row []byte, value field.Value) ([]byte, error) {
		switch whole, fraction, ok := store.Decimal(value); {
		case !ok:
			return row, errNoNumber
		case len(fraction) > scale:
			return row, errDigits
		case len(strings.TrimLeft(whole, "-0")) > precision-scale:
			return row, errRange
		default:
			return append(row, strings.TrimSuffix(whole+"."+fraction, ".")...), nil
		}
	}
}

func text(row []byte, value field.Value) ([]byte, error) {
	switch {
	case value.IsNull():
		return row, errors.New("holds a null")
	case value[0] == '"' && bytes.IndexByte(value, '\\') < 0:
		return append(row, value...), nil
	}
	// Other escapes are undone, since the server refuses half a surrogate pair and drops \u0000.
	return append(append(append(row, '"'), stringEscaper.Replace(store.Text(value))...), '"'), nil
}

var stringEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func identifier(row []byte, value field.Value) ([]byte, error) {
	if !uuid.Match(value.Bare()) {
		return row, errors.New("is no UUID")
	}
	return append(row, value...), nil
}

func instant(firstYear, lastYear int, write func([]byte, time.Time) []byte) converter {
	return func(row []byte, value field.Value) ([]byte, error) {
		at, err := store.ColumnTime(value)
		if err == nil && (at.Year() < firstYear || at.Year() > lastYear) {
			err = errRange
		}
		return write(row, at), err
	}
}

func asDate(row []byte, at time.Time) []byte { return at.AppendFormat(row, `"2006-01-02"`) }

// ticks writes a time as the whole number that a DateTime64 of that precision holds, which no time zone affects.
func ticks(precision string) func([]byte, time.Time) []byte {
	digits, _ := strconv.Atoi(precision)
	tick := int64(math.Pow10(9 - digits))
	return func(row []byte, at time.Time) []byte { return strconv.AppendInt(row, at.UnixNano()/tick, 10) }
}

func nullable(convert converter) converter {
	return func(row []byte, value field.Value) ([]byte, error) {
		if value.IsNull() {
			return append(row, "null"...), nil
		}
		return convert(row, value)
	}
}

func collection(open, end byte, convert converter) converter {
	return func(row []byte, value field.Value) (_ []byte, err error) {
		if value[0] != open {
			return row, errors.New("does not begin with " + string(open))
		}
		row = append(row, open)
		first := len(row)
		for key, item := range value.Members {
			if len(row) > first {
				row = append(row, ',')
			}
			if open == '{' {
				row = append(append(row, key...), ':')
			}
			if row, err = convert(row, item); err != nil {
				return row, err
			}
		}
		return append(row, end), nil
	}
}
