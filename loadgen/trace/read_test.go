package trace

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func read(options Options, name string, texts ...string) (Trace, error) {
	reader := NewReader(options)
	for _, text := range texts {
		if err := reader.Add(strings.NewReader(text), name); err != nil {
			return Trace{}, err
		}
	}
	return reader.Trace()
}

func TestRatesHoldUntilTheNextRow(t *testing.T) {
	for input, length := range map[string]time.Duration{
		"t,rate\n0,1.5\n60,2":                 time.Minute,
		"t,rate\n60,2\n0,1.5":                 time.Minute,
		"0,1.5\n60,2":                         time.Minute,
		"Load\n0;1,5\n60;2":                   time.Minute,
		"time_ms,rps\n0,1.5\n5,2":             5 * time.Millisecond,
		"rate\n1,5\n2,0":                      time.Second,
		"t,rate\ns,-\n0,1.5\n1,2\nTotal,3.5":  time.Second,
		"1.5\n2":                              time.Second,
		"time,value\n7,1.5\n8,2":              time.Second,
		"RPS,host,Time\n1.5,a,9:00\n2,a,9:01": time.Minute,
		"Jan 31 2024,1.5\nFeb 1 2024,2":       24 * time.Hour,
		"minute,Requests/min\n0,90\n5,120":    5 * time.Minute,
		"date,time,rate\n12/01/2024,23:59,1.5\n13/01/2024,0:00,2":                                            time.Minute,
		`{"ts":1700000000000,"requestsPerSecond":1.5}` + "\n" + `{"ts":1700000010000,"requestsPerSecond":2}`: 10 * time.Second,
	} {
		got, err := read(Options{}, "", input)
		if want := []Bin{{0, length, 1.5}, {length, length, 2}}; err != nil || !slices.Equal(slices.Collect(got.Bins()), want) {
			t.Errorf("%q gave %v, %v", input, got.bins, err)
		}
	}
}

func TestCountsLeaveGapsEmpty(t *testing.T) {
	want := []Bin{{0, time.Minute, 1}, {time.Minute, time.Minute, 2}, {5 * time.Minute, time.Minute, 3}}
	for input, options := range map[string]Options{
		"time,count\n10:00,60\n10:01,120\n10:05,180":                                  {},
		"Time,requests_per_minute\n10:00,60\n10:01,120\n10:05,180":                    {},
		"bucket,count_star()\n300,180\n0,60\n60,120":                                  {Time: "bucket"},
		"time,status,n\n10:00,200,60\n10:01,200,100\n10:01,500,20\n10:05,200,180":     {},
		"timestamp,value\n0,60\n60,120\n300,180":                                      {Per: time.Minute},
		"t,errors,orders\n0,1,60\n60,1,120\n300,1,180":                                {Per: time.Minute, Column: "Orders"},
		"time,count\n45356.5,60\n45356.5006944444,120\n45356.5034722222,180":          {TimeUnit: day},
		"time,count\n01/02/2024 10:00,60\n01/02/2024 10:01,120\n01/02/2024 10:05,180": {},
	} {
		if got, err := read(options, "", input); err != nil || !slices.Equal(slices.Collect(got.Bins()), want) || got.Summary().Kind != Counts {
			t.Errorf("%q gave %v, %v", input, got.bins, err)
		}
	}
	scraped, err := read(Options{}, "", "t,count\n0,60\n61,60\n120,60\n181,60")
	if s := scraped.Summary(); err != nil || s.Records != 240 || s.PeakRate > 1.1 {
		t.Errorf("uneven intervals gave %v, %v", s, err)
	}
}

func TestWhatIsUnclearIsAskedFor(t *testing.T) {
	for input, want := range map[string]string{
		"":                                     "line 1: the trace has no rows",
		"t,rate\n0,0\n1,0":                     "line 2: this row",
		"t,rate\n0,1\n\n1,-2":                  "line 4: the rate",
		"t,rate\n0,1\n1,NaN":                   "line 3: the rate",
		"time,rate\n45303.5,1\n45303.6,1":      "--time-unit days",
		"t,rate\n5,1\n5,2":                     "line 3: its time is also that of line 2",
		"t,rate\n01/02/2024,1\n01/03/2024,1":   "ambiguous",
		"t,rate\n23:59,1\n00:00,1":             "pass midnight",
		"timestamp,value\n0,94\n300,56":        "--per 1m",
		"t,count\n0,1\n2,1\n5,1":               "--per 1m",
		"ts,path,retry_count\n1,/a,0\n2,/b,1":  "--column",
		"host,path,status\na,/a,200\nb,/b,200": "--time",
	} {
		if _, err := read(Options{}, "", input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", input, err, want)
		}
	}
}

func TestEventsInAnyFormGiveOneTrace(t *testing.T) {
	random, start := rand.New(rand.NewPCG(1, 1)), time.Date(2026, 3, 12, 23, 50, 0, 0, time.UTC)
	times := make([]time.Time, 600)
	for i := range times {
		times[i] = start.Add(time.Duration(random.IntN(900)) * time.Second)
	}
	write := func(header, row, layout string) string {
		for _, at := range times {
			header += fmt.Sprintf(row, at.In(time.FixedZone("", 0)).Format(layout))
		}
		return header
	}
	ndjson := write("", `{"req":{"at":%q},"count":7}`+"\n", time.RFC3339)
	want, err := read(Options{Time: "req.at"}, "", ndjson)
	if s := want.Summary(); err != nil || s.Records != 600 || s.ResolutionSeconds != 1 || s.SpanSeconds < 890 || s.SpanSeconds > 900 {
		t.Fatalf("%v, %v", s, err)
	}
	const logTime = "02/Jan/2006:15:04:05 -0700"
	combined := write("", `::1 - - [%s] "GET /a,b HTTP/1.1" 200 5 "-" "x [y]"`+"\r\n", logTime)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(combined)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(combined))
	_ = zipper.Close()
	half := strings.Index(combined[len(combined)/2:], "\n") + len(combined)/2 + 1
	for name, texts := range map[string][]string{
		"access.log":      {combined + "a line that was cut\n"},
		"rotated.log":     {combined[half:], combined[:half]},
		"windows.log":     {utf16},
		"access.log.1.gz": {packed.String()},
		"split.csv":       {write("", "::1;-;-;[%s];GET /;200;5\n", "02/Jan/2006:15:04:05;-0700")},
		"events.csv":      {write("Export\n\nPath;Zeit;ms\n", "/a;%s;1,5\n", "02.01.2006 15:04:05")},
		"us.txt":          {write("when\n", "%s\n", "1/2/2006 3:04:05 PM")},
		"uk.csv":          {write("Date,Time,path\n", "%s,/a\n", "02/01/2006,15:04:05")},
		"array.txt":       {strings.TrimSuffix(write("[\n", ` {"@timestamp": %q},`, "2006-01-02 15:04:05.000"), ",") + "]"},
	} {
		got, err := read(Options{}, name, texts...)
		if err != nil || !slices.Equal(slices.Collect(got.Bins()), slices.Collect(want.Bins())) || !got.Start().Equal(want.Start()) {
			t.Errorf("%s gave %d events from %v, %v", name, len(got.events), got.Start(), err)
		}
	}
}

func TestKeptEventsAreInOrderOfTime(t *testing.T) {
	reader := NewReader(Options{KeepEvents: true, Time: "t"})
	if err := reader.Add(strings.NewReader("t,id\n2.5,c\n1.25,a\n1.25,b\n"), "x.csv"); err != nil {
		t.Fatal(err)
	}
	load, err := reader.Trace()
	if got := string(bytes.Join(reader.Events(), nil)); err != nil || load.Resolution() != 10*time.Millisecond || got != "{\"t\":1.25,\"id\":\"a\"}\n{\"t\":1.25,\"id\":\"b\"}\n{\"t\":2.5,\"id\":\"c\"}\n" {
		t.Errorf("%s at %v, %v", got, load.Resolution(), err)
	}
}

func TestATallyCountsPastItsBits(t *testing.T) {
	var counts tally
	for range maxCount + 5 {
		counts.add(-3)
	}
	counts.add(-4)
	counts.settle()
	var got []int64
	for tick, count := range counts.all() {
		got = append(got, tick, count)
	}
	if !slices.Equal(got, []int64{-4, 1, -3, maxCount + 5}) {
		t.Error(got)
	}
}
