package store

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

func TestDecimalsAndTimesAreExact(t *testing.T) {
	for value, want := range map[string]string{`-0.0`: "0.", `"007.50"`: "7.5", `1.25e1`: "12.5", `-5E-3`: "-0.005", `1e999`: ".", `"1 2"`: ".", `true`: "."} {
		if whole, fraction, ok := Decimal(field.Value(value)); whole+"."+fraction != want || ok == (want == ".") {
			t.Errorf("%s is %s.%s", value, whole, fraction)
		}
	}
	for _, value := range []string{`1700000000.25`, `1700000000250`, `"1700000000250000"`, `1700000000250000000`, `"2023-11-14T23:13:20.25+01:00"`} {
		if at, err := Time(field.Value(value)); err != nil || at.Format(time.RFC3339Nano) != "2023-11-14T22:13:20.25Z" {
			t.Errorf("%s is %v: %v", value, at, err)
		}
	}
}

func TestADateIsNotTakenForSeconds(t *testing.T) {
	if at, err := ColumnTime(field.Value("20240102")); err != nil || at.Format(time.DateOnly) != "2024-01-02" {
		t.Error(at, err)
	}
	if at, err := ColumnTime(field.Value("19000")); err == nil {
		t.Error(at)
	}
}

func TestRowsAreGroupedByTheDefaultsThatTheyNeed(t *testing.T) {
	const many = chunkBytes
	lines := strings.Repeat(`{"a":1, "b":{"c":2}}`+"\n", many) + `{"x":1}` + "\n" + `{"A":3}` + "\n" + `{"b.c":5,"a":4}` + "\n"
	var got []string
	groups, failed := NewFields([]string{"a", "b.c"}, new(Unknown)).Groups(&ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(lines), Count: many + 3}}},
		func(row []byte, values []field.Value, lacking []byte) ([]byte, error) {
			lacking[1] = byte(1 - len(values[1]))
			return append(append(row, values[0]...), values[1]...), nil
		},
		func(g *Group) {
			rows, _ := io.ReadAll(g.Rows)
			got = append(got, strings.Join(g.Names([]string{"a", "b"}), "")+string(rows))
		})
	if strings.Join(got, " ") != "ab"+strings.Repeat("12", many)+"45 a3" || len(groups[0].Records) != many+1 || len(failed) != 1 || !errors.Is(failed[many], sinks.ErrRefused) {
		t.Errorf("got %.50q and %v", got, failed)
	}
}
