package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	decimalCommaPattern = regexp.MustCompile(`^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?$`)
	groupedPattern      = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+\.\d+$`)
	// A plain space needs a fraction after it, since 555 123 456 may be a telephone number.
	spacedPattern = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(([ \x{A0}\x{202F}]\d{3})+[.,]\d+|([\x{A0}\x{202F}]\d{3})+)$`)
)

// Values turns cells into JSON, and follows which decimal mark the input uses.
type Values struct {
	sawComma, sawPoint bool
	// doubtful is the first value such as 1.234 that was read with a decimal point.
	doubtful     string
	doubtfulLine int
}

// Append adds a cell's value to record.
func (v *Values) Append(record []byte, cell string, separator rune, line int) ([]byte, error) {
	text := strings.TrimSpace(cell)
	if text == "" {
		return append(record, "null"...), nil
	}
	if text[0] <= '9' && strings.ContainsAny(text, " \u00A0\u202F") && spacedPattern.MatchString(text) {
		text = strings.Join(strings.Fields(text), "")
	}
	switch {
	case !strings.Contains(text, ","):
		if !isNumber(text) {
			return AppendString(record, cell), nil
		}
		switch {
		case !mayBeThousands(text, "."):
			v.sawPoint = v.sawPoint || strings.Contains(text, ".")
		case v.sawComma:
			return record, ambiguous(text)
		case v.doubtful == "":
			v.doubtful, v.doubtfulLine = strings.Clone(text), line
		}
	case groupedPattern.MatchString(text):
		text, v.sawPoint = strings.ReplaceAll(text, ",", ""), true
	case separator != ',' && decimalCommaPattern.MatchString(text):
		if mayBeThousands(text, ",") && !v.sawComma && (v.sawPoint || separator != ';') {
			return record, ambiguous(text)
		}
		first := !v.sawComma
		v.sawComma = true
		if first && v.doubtful != "" {
			return record, fmt.Errorf("%.40q has a decimal comma, so on line %d %w", text, v.doubtfulLine, ambiguous(v.doubtful))
		}
		text = strings.Replace(strings.ReplaceAll(text, ".", ""), ",", ".", 1)
	default:
		return AppendString(record, cell), nil
	}
	if text[0] == '-' {
		record = append(record, '-')
	}
	if text = unsigned(text); text[0] == '.' {
		record = append(record, '0')
	}
	return append(record, text...), nil
}

func ambiguous(text string) error {
	return fmt.Errorf("%q may be a fraction or a whole number with a thousands mark; save numbers with a decimal point and no thousands marks", text)
}

func unsigned(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func mayBeThousands(text, mark string) bool {
	whole, fraction, _ := strings.Cut(unsigned(text), mark)
	return len(fraction) == 3 && whole != "" && len(whole) <= 3 && whole[0] != '0' && afterDigits(fraction) == ""
}

func afterDigits(text string) string {
	for text != "" && text[0]-'0' < 10 {
		text = text[1:]
	}
	return text
}

// isNumber is false for digits that a number would not keep: 007, +4930123 and long ids.
func isNumber(text string) bool {
	digits := unsigned(text)
	rest := afterDigits(digits)
	wholeDigits := len(digits) - len(rest)
	if digits == "" || wholeDigits > 1 && digits[0] == '0' || wholeDigits == 0 && digits[0] != '.' {
		return false
	}
	if rest == "" {
		_, err := strconv.ParseInt(text, 10, 64)
		return err == nil && text[0] != '+'
	}
	if rest[0] == '.' {
		fraction := rest[1:]
		if rest = afterDigits(fraction); rest == fraction {
			return false
		}
	}
	if rest == "" {
		return true
	}
	if rest[0] != 'e' && rest[0] != 'E' || afterDigits(unsigned(rest[1:])) != "" {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// StringBytes is how much [AppendString] adds.
func StringBytes(text []byte) int {
	size := len(text) + len(`""`)
	for _, c := range text {
		if c == '"' || c == '\\' || c >= '\b' && c <= '\r' && c != '\v' {
			size++
		} else if c < ' ' {
			size += len(`u0000`)
		}
	}
	return size
}

// AppendString adds text, which is valid UTF-8, as a JSON string.
func AppendString[T string | []byte](record []byte, text T) []byte {
	record, _ = jsontext.AppendQuote(record, text) // it fails only for text that is not
	return record
}
