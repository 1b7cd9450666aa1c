package clickhouse

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/sinks/internal/store"
)

// converter appends a value as JSON that its type takes without change.
type converter func(row []byte, value gjson.Result) ([]byte, error)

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
	return func(row []byte, value gjson.Result) ([]byte, error) { return append(row, value.Raw...), nil } // the server checks it
}

func integer(bits int, signed bool) converter {
	least, end := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(bits))
	if signed {
		least.Neg(end.Rsh(end, 1))
	}
	surelyFits := len(end.String()) - 1
	return func(row []byte, value gjson.Result) ([]byte, error) {
		if value.IsBool() {
			return strconv.AppendInt(row, value.Int(), 10), nil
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
	return func(row []byte, value gjson.Result) ([]byte, error) {
		number := value.Num
		if value.Type != gjson.Number {
			var err error
			if number, err = strconv.ParseFloat(strings.TrimSpace(value.Str), 64); err != nil {
				return row, errNoNumber
			}
			if math.IsNaN(number) || math.IsInf(number, 0) { // as OTLP has them
				return append(row, strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(number, 'g', -1, 64), "+"))...), nil
			}
		}
		if math.Abs(number) > most {
			return row, errRange
		}
		if value.Type == gjson.Number {
			return append(row, value.Raw...), nil
		}
		return strconv.AppendFloat(row, number, 'g', -1, 64), nil
	}
}

func decimal(precision, scale int) converter {
	return func(row []byte, value gjson.Result) ([]byte, error) {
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

func text(row []byte, value gjson.Result) ([]byte, error) {
	switch {
	case value.Type == gjson.Null:
		return row, errors.New("holds a null")
	case value.Type == gjson.String && !strings.Contains(value.Raw, `\u`): // the server refuses half a surrogate pair, and drops \u0000
		return append(row, value.Raw...), nil
	}
	return append(append(append(row, '"'), stringEscaper.Replace(store.Text(value))...), '"'), nil
}

var stringEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func identifier(row []byte, value gjson.Result) ([]byte, error) {
	if !uuid.MatchString(value.Str) {
		return row, errors.New("is no UUID")
	}
	return append(row, value.Raw...), nil
}

func instant(firstYear, lastYear int, write func([]byte, time.Time) []byte) converter {
	return func(row []byte, value gjson.Result) ([]byte, error) {
		at, err := store.Time(value)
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
	return func(row []byte, value gjson.Result) ([]byte, error) {
		if value.Type == gjson.Null {
			return append(row, "null"...), nil
		}
		return convert(row, value)
	}
}

func collection(open, end byte, convert converter) converter {
	return func(row []byte, value gjson.Result) (_ []byte, err error) {
		if value.Type != gjson.JSON || value.Raw[0] != open {
			return row, errors.New("does not begin with " + string(open))
		}
		row = append(row, open)
		first := len(row)
		for key, item := range value.ForEach {
			if len(row) > first {
				row = append(row, ',')
			}
			if open == '{' {
				row = append(append(row, key.Raw...), ':')
			}
			if row, err = convert(row, item); err != nil {
				return row, err
			}
		}
		return append(row, end), nil
	}
}
