package dashboard

import (
	"slices"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/queries"
)

const shownRows, shownColumns, maxCellBytes = 50, 50, 200

// table is a query's newest rows as text. A browser's JSON would reorder columns and round numbers.
type table struct {
	Columns     []column `json:"columns"`
	MoreColumns bool     `json:"more_columns"`
	Windowed    bool     `json:"windowed"`
	Windows     []window `json:"windows"`
}

type column struct {
	Name string `json:"name"`
	Text bool   `json:"text"` // some value is no number
}

type window struct {
	Start    string     `json:"start"`
	End      string     `json:"end"`
	Total    int        `json:"total"`
	Headless bool       `json:"headless"`
	Rows     [][]string `json:"rows"` // one may lack the last columns
}

// AddRows adds the console's view of a query's results.
func AddRows(routes map[string]web.Route, registry *queries.Registry) {
	routes["/dashboard/rows"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		results := registry.Results(string(ctx.QueryArgs().Peek("query")))
		if results == nil {
			web.Refuse(ctx, fasthttp.StatusNotFound, "no such query")
			return
		}
		newest, windowed := results.Newest(shownRows)
		t := table{Windowed: windowed, Columns: []column{}, Windows: []window{}}
		for _, one := range newest {
			shown := window{Total: one.Total, Headless: one.Headless}
			for _, row := range one.Rows {
				t.addRow(&shown, row)
			}
			t.Windows = append(t.Windows, shown)
		}
		web.JSON(ctx, fasthttp.StatusOK, t)
	}}
}

func (t *table) addRow(to *window, row []byte) {
	cells := []string{}
	for name, value := range gjson.ParseBytes(row).ForEach {
		switch {
		case t.Windowed && name.Str == "window_start" && value.Type == gjson.String: // as columns, these two would fill a phone's width
			to.Start = excerpt([]byte(value.Str), maxCellBytes)
		case t.Windowed && name.Str == "window_end" && value.Type == gjson.String:
			to.End = excerpt([]byte(value.Str), maxCellBytes)
		default:
			cells = t.addCell(cells, excerpt([]byte(name.Str), maxCellBytes), value)
		}
	}
	to.Rows = append(to.Rows, cells)
}

func (t *table) addCell(cells []string, name string, value gjson.Result) []string {
	i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == name })
	if i < 0 && len(t.Columns) == shownColumns {
		t.MoreColumns = true
		return cells
	}
	if i < 0 {
		i, t.Columns = len(t.Columns), append(t.Columns, column{Name: name})
	}
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	t.Columns[i].Text = t.Columns[i].Text || value.Type == gjson.String || value.Type == gjson.JSON
	cells = append(cells, make([]string, max(i+1-len(cells), 0))...)
	cells[i] = excerpt([]byte(text), maxCellBytes)
	return cells
}
