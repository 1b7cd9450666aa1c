package clickhouse

import (
	"errors"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

func TestTheCodeDecidesAndNotTheStatus(t *testing.T) {
	for text, want := range map[string]error{
		"Code: 27, e.displayText() = Cannot parse input: private":               sinks.ErrRefused,
		"Code: 252. DB::Exception: Too many parts (300)":                        sinks.ErrBusy,
		"Code: 252. DB::Exception: Too many partitions for single INSERT block": sinks.ErrTooLarge,
		`{ "exception": "Code: 516. DB::Exception: Authentication failed" }`:    sinks.ErrDenied,
		"<html>Bad gateway</html>":                                              nil,
	} {
		if err := exception(httpsink.Answer{Status: 500, Text: []byte(text)}); !errors.Is(err, want) || err != nil && strings.Contains(err.Error(), "private") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
