package field

import (
	"encoding/json"
	"strings"
	"testing"
)

func editorOf(t testing.TB, texts ...string) (*Editor, []Path) {
	paths := make([]Path, len(texts))
	for i, text := range texts {
		var err error
		if paths[i], err = Parse(text); err != nil {
			t.Fatal(err)
		}
	}
	return NewEditor(paths...), paths
}

func TestEditsKeepAllOtherBytes(t *testing.T) {
	editor, _ := editorOf(t, "mask", "a", "b.c", "list.1")
	for record, want := range map[string]string{
		`{}`:                     `{}`,
		` { } `:                  ` { } `,
		`{"a":1}`:                `{}`,
		`{"a":1, "x" : 1.50e0 }`: `{ "x" : 1.50e0 }`,
		`{"x":"\u00e9","A":[1,{"a":2}],"\u0061":"}"}`:   `{"x":"\u00e9"}`,
		`{"b":{"c":1,"d":{"c":2}},"b.c":3,"c":4}`:       `{"b":{"d":{"c":2}},"c":4}`,
		`{"b":"text","list":[0, 1, 2],"mask": {"y":1}}`: `{"b":"text","list":[0, 2],"mask": "***"}`,
		`{"b":{ },"list":[]}`:                           `{"b":{ },"list":[]}`,
	} {
		if got := string(editor.Append(nil, []byte(record), []Value{Value(`"***"`)})); got != want {
			t.Errorf("%s became %s, want %s", record, got, want)
		}
	}
}

func TestKeysWithDotsAreFoundAtAnyDepth(t *testing.T) {
	for text, record := range map[string]string{
		`k8s.labels."app.io/name"`: `{"k8s":{"labels":{"app.io/name":7}}}`,
		`k8s.labels.app.io/name`:   `{"k8s":{"labels":{"app.io/name":7}}}`,
		`"log.origin"."file.line"`: `{"log.origin":{"file.line":7}}`,
		`log.origin.file`:          `{"log":{"level":1},"log.origin":{"file":7}}`,
	} {
		editor, paths := editorOf(t, text)
		if got := NewSet(paths...).Find([]byte(record))[0]; string(got) != "7" {
			t.Errorf("%s in %s is %s", text, record, got)
		}
		if got := string(editor.Append(nil, []byte(record), []Value{Value("0")})); got != strings.Replace(record, "7", "0", 1) {
			t.Errorf("%s in %s is masked as %s", text, record, got)
		}
	}
}

func FuzzNothingExcludedCanBeFound(f *testing.F) {
	f.Add(`{"a":1,"B":{"C":[{}],"d":"\""},"b.C":null}`)
	editor, paths := editorOf(f, "a", "b.c")
	set := NewSet(paths...)
	f.Fuzz(func(t *testing.T, record string) {
		if !json.Valid([]byte(record)) || !strings.HasPrefix(record, "{") {
			return
		}
		edited := editor.Append(nil, []byte(record), nil)
		if found := set.Find(edited); !json.Valid(edited) || found[0] != nil || found[1] != nil {
			t.Errorf("%s became %s", record, edited)
		}
	})
}
