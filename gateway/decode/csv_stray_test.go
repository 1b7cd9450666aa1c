package decode

import (
	"fmt"
	"strings"
	"testing"
)

// transcript has the records, and the line of each problem.
type transcript struct{ strings.Builder }

func (t *transcript) Records(lines []byte, _ int) error {
	_, err := t.WriteString(strings.NewReplacer(`\"`, "'", `"`, "", "\n", "").Replace(string(lines)))
	return err
}

func (t *transcript) Invalid(line int, _ error) { fmt.Fprintf(t, "!%d", line) }

func TestStrayQuotesAndCommentsSwallowNoRow(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\tc\n1\tx\t1\n2\t\"y\t2\n3\t27\"\t3\n":     "{a:1,b:x,c:1}{a:2,b:'y,c:2}{a:3,b:27',c:3}",
		"a\tb\n1\tx\n2\t\"y\n3\tz\n4\t27\"\n":           "{a:1,b:x}{a:2,b:'y}{a:3,b:z}{a:4,b:27'}",
		"a\tb\tc\n1\tx\ty\n2\t\"x\t27\"\n3\t\"x\" y\tz": "{a:1,b:x,c:y}{a:2,b:'x,c:27'}{a:3,b:'x' y,c:z}",
		"a\tb\n1\tx\n2\t\"two\nlines\"\n3\t\"a\tb\"\n":  `{a:1,b:x}{a:2,b:two\nlines}{a:3,b:a\tb}`,
		"a,b,c\n1,x,1\n2,\"y,2\n3,27\",3\n":             "{a:1,b:x,c:1}!3{a:3,b:27',c:3}",
		"a,b,c\n1,x,y\n2,x,\"one\ntwo, three, four\"\n": `{a:1,b:x,c:y}{a:2,b:x,c:one\ntwo, three, four}`,

		"\"id\tv\n1\ta\n2\tb\"\n3\tc\n":      "{'id:1,v:a}{'id:2,v:b'}{'id:3,v:c}",
		"a\tb\tc\n1\tx\t\"y\n2\tx\n3\tx\"\n": "{a:1,b:x,c:'y}{a:2,b:x,c:null}{a:3,b:x',c:null}",

		"# source: census, 2024\ncountry,2024\nfr,68\n": "{country:fr,2024:68}",
		"# station,north\n# every,5\na,b\n1,2\n":        "{a:1,b:2}",
		"# it's 5\",deep\na,b\nx,y\n":                   "{a:x,b:y}",
		strings.Repeat("#k,v\n", 50) + "a,b\nx,y\n":     "{a:x,b:y}",
		"#,b\n1,2\n":                                 "{#:1,b:2}",
		"# made by hand\n#a,b\n1,2\n":                "{#a:1,b:2}",
		"#a,b\nx,y\nz,w\n":                           "{#a:x,b:y}{#a:z,b:w}",
		"#colour,name\n#ff0000,red\n#00ff00,green\n": "!3",
	} {
		var got transcript
		options := Options{Format: FormatCSV}
		if strings.Contains(text, "\t") {
			options.Format = FormatTSV
		}
		if err := Read(strings.NewReader(text), options, &got); err != nil || got.String() != want {
			t.Errorf("%q gave %s and %v, want %s", text, &got, err, want)
		}
	}
}
