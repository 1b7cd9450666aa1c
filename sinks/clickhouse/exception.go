package clickhouse

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

var exceptionCode = regexp.MustCompile(`^(?:\{ ?"exception": ?")?Code: (\d+)`)

// meanings sorts the server's error codes, which are in its ErrorCodes.cpp. The HTTP status says less: a bad row can get 400, 404 or 500.
var meanings = []struct {
	kind  error
	text  string
	codes []int
}{
	{sinks.ErrRefused, "a value cannot be read", []int{6, 25, 26, 27, 36, 38, 41, 49, 53, 72, 117, 130, 376, 441, 467, 675, 676, 691}},
	{sinks.ErrRefused, "a value does not fit its column", []int{69, 70, 131, 190, 321, 349, 407}},
	{sinks.ErrRefused, "a constraint or an expression of the table fails", []int{153, 395, 469}},
	{sinks.ErrBusy, "too many parts, queries or bytes of memory", []int{201, 202, 203, 241, 252, 439}},
	{sinks.ErrNoAnswer, "the insert timed out, or its outcome is unknown", []int{159, 209, 210, 319}},
	{sinks.ErrDenied, "check the user, the password and the right to insert", []int{164, 192, 193, 194, 195, 291, 497, 516}},
	{sinks.ErrUnavailable, "there is no such table; create it, or correct ?table=", []int{60}},
	{sinks.ErrUnavailable, "there is no such database; create it, or correct the URL", []int{81}},
	{sinks.ErrUnavailable, "it takes no inserts, as a view takes none", []int{48}},
	{sinks.ErrUnavailable, "a parameter of the URL is no setting", []int{115}},
	{sinks.ErrUnavailable, "the table has changed, is read-only, or has no room", []int{16, 47, 225, 242, 243, 999}},
}

// exception is nil unless the answer is one of the server's own errors.
func exception(answer httpsink.Answer) error {
	match := exceptionCode.FindSubmatch(answer.Text)
	if match == nil {
		return nil
	}
	code, _ := strconv.Atoi(string(match[1]))
	err := fmt.Errorf("ClickHouse answered with code %d", code)
	if bytes.Contains(answer.Text, []byte("Too many partitions for single INSERT")) || code == 241 && bytes.Contains(answer.Text, []byte("(for query)")) {
		return &sinks.Quoted{Answer: string(answer.Text), Err: fmt.Errorf("%w: %w", sinks.ErrTooLarge, err)}
	}
	for _, meaning := range meanings {
		if slices.Contains(meaning.codes, code) {
			err = fmt.Errorf("%w: %w: %s", meaning.kind, err, meaning.text)
		}
	}
	return &sinks.Quoted{Answer: fmt.Sprintf("%.1000s", answer.Text), Err: err}
}
