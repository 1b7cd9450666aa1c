package diagnosis

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// toDigits keeps so many significant digits of a positive value.
func toDigits(value float64, digits int, round func(float64) float64) float64 {
	if value <= 0 {
		return 0
	}
	unit := math.Pow(10, math.Floor(math.Log10(value))+1-float64(digits))
	tidy, _ := strconv.ParseFloat(strconv.FormatFloat(round(value/unit)*unit, 'g', digits+1, 64), 64) // the product has rounding noise
	return tidy
}

// enough rounds a remedy's number up.
func enough(value float64) float64 { return toDigits(value, 2, math.Ceil) }

func rate(perSecond float64) string {
	return humanize.Commaf(toDigits(perSecond, 2, math.Round)) + "/s"
}

func count(n uint64) string { return humanize.Comma(int64(n)) }

func counted(n uint64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}

// span writes seconds as a flag takes them.
func span(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
}

func roughly(d time.Duration) string { return span(toDigits(d.Seconds(), 2, math.Round)) }

// mebibytes rounds a size up, and writes it as a flag takes it.
func mebibytes(bytes float64) (int, string) {
	size := int(math.Ceil(enough(bytes / (1 << 20))))
	return size << 20, fmt.Sprint(size, "MiB")
}
