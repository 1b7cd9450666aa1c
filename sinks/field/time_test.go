package field_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
)

func TestTimeSpellings(t *testing.T) {
	want := time.Date(2024, 1, 31, 15, 4, 0, 0, time.UTC)
	for _, text := range []string{
		"2024-01-31T15:04:00Z", "2024-01-31 15:04", "2024-01-31T16:04:00,000+0100", "2024/01/31 15:04:00",
		"31.01.2024 15:04", "1/31/24 3:04 PM", "January 31st, 2024 at 3:04pm", "31-Jan-2024 15:04",
		"Wed, 31 Jan 2024 15:04:00 GMT", "31/Jan/2024:08:04:00 -0700", "Wed Jan 31 15:04:00 2024",
		"2024-01-31 16:04:00 +0100 CET m=+0.01", "Wed Jan 31 16:04:00 +0100 2024",
	} {
		if got, err := field.ParseTime(text); err != nil || !got.Equal(want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "12", "2024-02-30", "2024-01-31 25:00", "2024-01-31 15:04 CST"} {
		if got, err := field.ParseTime(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestAnotherValueSettlesTheDateOrder(t *testing.T) {
	if _, err := field.ParseTime("01/02/2024"); !errors.Is(err, field.ErrAmbiguousDate) {
		t.Errorf("got %v, want ErrAmbiguousDate", err)
	}
	for other, want := range map[string]time.Month{"31/01/2024": time.February, "01/31/2024": time.January} {
		if got, err := field.DateOrderOf(other).ParseTime("01/02/2024"); err != nil || got.Month() != want {
			t.Errorf("beside %s: %v, %v", other, got, err)
		}
	}
}

func TestRFC3339DoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { _, _ = field.ParseTime("2024-01-31T15:04:05.5+01:00") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("31/Jan/2024:08:04:00 -0700")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := field.ParseTime(text); err == nil {
			if again, err := field.DateOrderOf(text).ParseTime(text); err != nil || !again.Equal(got) {
				t.Fatalf("%v, but in its own order %v, %v", got, again, err)
			}
		}
	})
}
