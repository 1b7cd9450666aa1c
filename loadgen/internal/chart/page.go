package chart

import (
	_ "embed"
	"html/template"
	"io"
)

//go:embed page.html
var pageText string

// Section is a part of a page.
type Section struct {
	Title, Text string
	Charts      []Chart
	Table       [][]Cell // the first row is the header
	List        []string
	Folded      bool
}

// Cell is a cell of a table. Class colours it: good, near, poor or bad.
type Cell struct{ Text, Note, Class string }

// Texts is a row of plain cells.
func Texts(texts []string) (row []Cell) {
	for _, text := range texts {
		row = append(row, Cell{Text: text})
	}
	return row
}

// WritePage writes an HTML page that needs no other file.
func WritePage(w io.Writer, title string, sections []Section) error {
	page, err := template.New("page").Funcs(template.FuncMap{"svg": Chart.svg}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Title    string
		Sections []Section
	}{title, sections})
}
