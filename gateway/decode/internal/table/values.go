package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	noValues    = []string{"", "-", "?", "n/a", "na", "nan", "null", "none", "nil", "#n/a", "#value!"}
	codePattern = regexp.MustCompile(`^\+?\d+$|^\d+(\.\d+){2,}$`)
	// With no comma, three points would be an IP address.
	decimalCommaPattern = regexp.MustCompile(`^[-+]?((0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?|[1-9]\d{0,2}(\.\d{3}){2})$`)
	groupedPattern      = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	// A plain space needs a fraction after it, since 555 123 456 may be a telephone number.
	spacedPattern = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(([ \x{A0}\x{202F}]\d{3})+[.,]\d+|([\x{A0}\x{202F}]\d{3})+)$`)
)

// class is what a cell looks like.
type class uint8

const (
	blank class = iota // or a word for no value
	word
	code // digits that a number would not keep
	truth
	number
	classes
)

// reading is a cell, as far as it can be read by itself.
type reading struct {
	class
	text  string // of a number: with no marks but a decimal point, unless it is in doubt
	mark  byte   // the decimal mark that it proves
	doubt byte   // a mark before three digits, which may be for a fraction or for thousands
}

func read(cell string, separator rune) reading {
	text := strings.TrimSpace(cell)
	switch {
	case len(text) <= len("#VALUE!") && slices.ContainsFunc(noValues, func(none string) bool { return strings.EqualFold(none, text) }):
		return reading{}
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return reading{class: truth}
	case text[0] > '9':
		return reading{class: word}
	case strings.ContainsAny(text, " \u00A0\u202F") && spacedPattern.MatchString(text):
		text = strings.Join(strings.Fields(text), "")
	}
	switch {
	case mayBeThousands(text, "."):
		return reading{class: number, text: text, doubt: '.'}
	case isNumber(text) && strings.Contains(text, "."):
		return reading{class: number, text: text, mark: '.'}
	case isNumber(text):
		return reading{class: number, text: text}
	case mayBeThousands(text, ","):
		return reading{class: number, text: text, doubt: ','}
	case strings.Trim(text, "0123456789+-.,eE") != "":
		return reading{class: word}
	case groupedPattern.MatchString(text):
		return reading{class: number, text: strings.ReplaceAll(text, ",", ""), mark: '.'}
	case separator != ',' && decimalCommaPattern.MatchString(text):
		return reading{class: number, text: strings.Replace(strings.ReplaceAll(text, ".", ""), ",", ".", 1), mark: ','}
	case codePattern.MatchString(text):
		return reading{class: code}
	}
	return reading{class: word}
}

func appendNumber(record []byte, text string) []byte {
	if text[0] == '-' {
		record = append(record, '-')
	}
	if text = unsigned(text); text[0] == '.' {
		record = append(record, '0')
	}
	return append(record, text...)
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
