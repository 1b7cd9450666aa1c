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
	Table       [][]string // the first row is the header
	Folded      bool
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
