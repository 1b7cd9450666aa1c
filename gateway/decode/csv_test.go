package decode

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"
)

// decodeCSV also checks that the split of the input makes no difference.
func decodeCSV(t *testing.T, input string, noHeader bool) (*recorder, error) {
	t.Helper()
	whole, split, memory := &recorder{t: t}, &recorder{t: t}, &budget{limitBytes: math.MaxInt}
	opts := Options{NoHeader: noHeader, MaxRecordBytes: 200, Memory: memory, Whole: true}
	err := CSV(strings.NewReader(input), opts, CSVOptions{}, whole)
	splitErr := CSV(iotest.OneByteReader(strings.NewReader(input)), opts, CSVOptions{}, split)
	if (err == nil) != (splitErr == nil) || memory.usedBytes != 0 {
		t.Fatalf("errors %v and %v, with %d bytes still reserved", err, splitErr, memory.usedBytes)
	}
	whole.mustEqual(t, split)
	return whole, err
}

var csvForms = map[string]string{
	"a,b\r1,2.5\r":                            `{"a":1,"b":2.5}`,
	"sep=;\r\n a ; b ;\r\n;;\r\n1;2,5;":       `{"a":1,"b":2.5}`,
	"Report,,\n,,\na,b,\n1, \"2.5\" ,":        `{"a":1,"b":2.5}`,
	"Load, by day\na,b\n1,2.5":                `{"a":1,"b":2.5}`,
	"Load\nSaved;2024\n\na;b\n1;2,5":          `{"a":1,"b":2.5}`,
	"\xff\xfea\x00\n\x001\x00":                `{"a":1}`,
	"a\tb\tc\n1\t\t.5":                        `{"a":1,"b":null,"c":0.5}`,
	"a,a,,a_2\n1,2,3,4":                       `{"a":1,"a_3":2,"c3":3,"a_2":4}`,
	"a|b\n007|12345678901234567890":           `{"a":"007","b":"12345678901234567890"}`,
	"a,b\nx,y\nz,1":                           `{"a":"x","b":"y"} {"a":"z","b":"1"}`,
	"a,b\n1,\"x\n2,3\n4,5,6\n\xff,1":          `!2 {"a":2,"b":3} !4 !5`,
	"a;b\n1;2,5\n2;1.234":                     `{"a":1,"b":2.5} {"a":2,"b":1234}`,
	"a;b\n1;1.234\n2;2,5":                     `{"a":1,"b":1234} {"a":2,"b":2.5}`,
	"a\n" + strings.Repeat("x", 9000) + "\n1": `!2 {"a":1}`,
}

func TestCSVForms(t *testing.T) {
	for input, want := range csvForms {
		out, err := decodeCSV(t, input, false)
		if got := strings.Join(out.events, " "); err != nil || got != want {
			t.Errorf("%.60q gave %s, %v; want %s", input, got, err, want)
		}
	}
}

func TestCSVWithoutHeader(t *testing.T) {
	const input = "1,5;2,5\n3;4\n"
	if _, err := decodeCSV(t, input, false); !errors.Is(err, ErrNoHeader) {
		t.Errorf("got %v, want ErrNoHeader", err)
	}
	out, err := decodeCSV(t, input, true)
	if got := strings.Join(out.events, " "); err != nil || got != `{"c1":1.5,"c2":2.5} {"c1":3,"c2":4}` {
		t.Errorf("got %s, %v", got, err)
	}
}

type csvProbe func()

func (p csvProbe) Read([]byte) (int, error) { p(); return 0, io.EOF }

func TestCSVRecordsComeOutBeforeTheInputEnds(t *testing.T) {
	for input, want := range map[string]int{"a,b\r1,2\r": 1, "a,b\n0,\"x\n" + strings.Repeat("1,2\n", 100): 100} {
		out, early := &counter{}, 0
		source := io.MultiReader(strings.NewReader(input), csvProbe(func() { early = out.records }))
		if err := CSV(source, Options{MaxRecordBytes: 64}, CSVOptions{}, out); err != nil || early != want {
			t.Errorf("%.20q gave %d records early, %v; want %d", input, early, err, want)
		}
	}
}

func TestCSVRefusedMemory(t *testing.T) {
	err := CSV(strings.NewReader(strings.Repeat("x", 9000)), Options{Memory: &budget{}}, CSVOptions{}, &counter{})
	if !errors.Is(err, ErrMemory) {
		t.Errorf("got %v, want ErrMemory", err)
	}
}

func TestCSVConformanceSuite(t *testing.T) {
	paths, _ := filepath.Glob(outsideData(t, "formats/csv/*.csv"))
	if len(paths) == 0 {
		t.Fatal("the CSV cases are absent")
	}
	for _, path := range paths {
		input, inputErr := os.ReadFile(path)
		answer, answerErr := os.ReadFile(strings.TrimSuffix(path, "csv") + "json")
		out, err := decodeCSV(t, string(input), false)
		var want []map[string]string
		if err = errors.Join(inputErr, answerErr, err, json.Unmarshal(answer, &want)); err != nil || len(want) != len(out.events) {
			t.Fatalf("%s gave %q, %v", path, out.events, err)
		}
		for i, row := range want {
			got := gjson.Parse(out.events[i]).Map()
			for name, cell := range row {
				if len(got) != len(row) || got[name].String() != strings.ReplaceAll(cell, "\r\n", "\n") {
					t.Errorf("%s gave %s, want %q", path, out.events[i], row)
				}
			}
		}
	}
}

func FuzzCSV(f *testing.F) {
	for input := range csvForms {
		f.Add(input, false)
	}
	f.Fuzz(func(t *testing.T, input string, noHeader bool) {
		if _, err := decodeCSV(t, input, noHeader); noHeader && err != nil {
			t.Fatalf("a bad row stopped the input: %v", err)
		}
	})
}

// outsideData is a path in the public test data, which is no part of the project.
func outsideData(t *testing.T, path string) string {
	t.Helper()
	root := os.Getenv("TIDEGATE_TEST_DATA")
	if root == "" {
		t.Skip("TIDEGATE_TEST_DATA names no folder of public test data")
	}
	return filepath.Join(root, path)
}
