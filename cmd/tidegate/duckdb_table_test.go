package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// messyRow holds each cell as its plain text. A cell that is absent is NULL.
type messyRow map[string]string

var messyColumns = []struct{ name, duckType string }{
	{"id", "BIGINT"}, {"ts", "TIMESTAMP"}, {"k", "VARCHAR"}, {"zip", "VARCHAR"}, {"version", "VARCHAR"}, {"s", "VARCHAR"},
	{"n", "BIGINT"}, {"big", "BIGINT"}, {"x", "DOUBLE"}, {"flag", "BOOLEAN"},
}

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// messyRows are in no order of time. Most of their dates have two readings.
func messyRows(random *rand.Rand) (rows []messyRow) {
	for id := range 120 {
		row := messyRow{
			"k": oneOf(random, "a", "b", "B", "north east"), "zip": oneOf(random, "01067", "10115", "00501", "80331"),
			"version": oneOf(random, "1.10", "1.1", "2.0", "1.9"), "s": oneOf(random, "Zoë", `say "hi"`, "a,b;c", "100%", "x_y", "Größe 7", "two\nlines"),
			"n": fmt.Sprint(random.IntN(30) - 9), "big": fmt.Sprint(random.IntN(3_000_000)), "x": fmt.Sprint(float64(random.IntN(400)-99) / 4),
			"flag": oneOf(random, "true", "false"),
		}
		for _, column := range messyColumns {
			if random.IntN(8) == 0 {
				delete(row, column.name)
			}
		}
		row["id"], row["ts"] = fmt.Sprint(id), time.Date(2024, 3, 8, 0, random.IntN(6*24*60), 0, 0, time.UTC).Format(time.DateTime)
		rows = append(rows, row)
	}
	return rows
}

func asDuckTable(rows []messyRow) string {
	var columns, tuples []string
	for _, column := range messyColumns {
		columns = append(columns, column.name+" "+column.duckType)
	}
	for _, row := range rows {
		var cells []string
		for _, column := range messyColumns {
			cells = append(cells, strings.Replace("'"+row[column.name]+"'", "''", "NULL", 1))
		}
		tuples = append(tuples, "("+strings.Join(cells, ",")+")")
	}
	return fmt.Sprintf("CREATE TABLE events (%s); INSERT INTO events VALUES %s;\n", strings.Join(columns, ","), strings.Join(tuples, ","))
}

// asMessyJSON quotes some numbers, leaves out some NULLs, and shuffles the keys.
func asMessyJSON(random *rand.Rand, rows []messyRow) string {
	var text strings.Builder
	for _, row := range rows {
		var members []string
		for _, i := range random.Perm(len(messyColumns)) {
			column, cell := messyColumns[i], row[messyColumns[i].name]
			switch isNumber := column.duckType == "BIGINT" || column.duckType == "DOUBLE"; {
			case cell == "" && random.IntN(2) == 0:
				continue
			case cell == "" || column.duckType == "BOOLEAN" || isNumber && random.IntN(4) > 0:
			case column.name == "version":
				cell = `"v` + cell + `"` // in JSON, "1.10" is a number in quotes
			default:
				quoted, _ := json.Marshal(cell)
				cell = string(quoted)
			}
			members = append(members, fmt.Sprintf("%q:%s", column.name, cmp.Or(cell, "null")))
		}
		text.WriteString("{" + strings.Join(members, ",") + "}\n")
	}
	return text.String()
}

// spreadsheet is how one country's program saves a table.
type spreadsheet struct {
	separator                   rune
	thousands, point, dateStyle string
}

func (s spreadsheet) save(rows []messyRow) string {
	var text strings.Builder
	text.WriteString("\ufeffOrders of March\r\n\r\n")
	out := csv.NewWriter(&text)
	out.Comma = s.separator
	var cells []string
	for _, column := range messyColumns {
		cells = append(cells, strings.ToUpper(column.name))
	}
	_ = out.Write(cells)
	for _, row := range rows {
		for i, column := range messyColumns {
			cells[i] = s.cell(column.name, row[column.name])
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return text.String()
}

func (s spreadsheet) cell(column, plain string) string {
	switch column {
	case "ts":
		at, _ := time.Parse(time.DateTime, plain)
		return at.Format(s.dateStyle)
	case "big":
		for i := len(plain) - 3; i > 0; i -= 3 {
			plain = plain[:i] + s.thousands + plain[i:]
		}
	case "x":
		return strings.Replace(plain, ".", s.point, 1)
	case "flag":
		return strings.ToUpper(plain)
	}
	return plain
}
