package decode

import (
	"slices"
	"strings"
	"testing"
)

// Each case's want lists the records, and "!N" for an error on line N. In the
// input and in want, ' stands for ".
var formCases = []struct{ name, input, want string }{
	{"empty", " \n\r\n", ""},
	{"lines", "{'a':1}\n{'b':2}\n", "{'a':1}|{'b':2}"},
	{"inner spaces stay", "  { 'a' :\t1 } \n", "{ 'a' :\t1 }"},
	{"mark, CRLF, blank lines", "\xEF\xBB\xBF{'a':1}\r\n\r\n\n\xEF\xBB\xBF{'b':2}", "{'a':1}|{'b':2}"},
	{"back to back", "{'a':1}{'b':2} {}\n{}", "{'a':1}|{'b':2}|{}|{}"},
	{"arrays", "[{'a':1}, {'b':[2]}][]\n[ {} ]", "{'a':1}|{'b':[2]}|{}"},
	{"pretty", "{\r\n  'a b': [\r\n    {\r\n 'c': '\\' \\\\' }\n  ]\n}\n", `{'a b':[{'c':'\' \\'}]}`},
	{"pretty without indentation", "{\n'a': [\n{\n'b': 1\n}\n]\n}", "{'a':[{'b':1}]}"},
	{"carriage return inside", "{'a':\r1}", "{'a':1}"},

	{"scalars and garbage", "1\n'x'\n\nnull\n  at main\n{}\n", "!1|!2|!4|!5|{}"},
	{"garbage after a record", "{} x {'a':1}\n{}", "{}|!1|{}"},
	{"half a mark", "\xEF\xBB\n{}\n\xEF", "!1|{}|!3"},
	{"mark after a broken line", "{x\n\xEF\xBB\xBF{}", "!1|{}"},
	{"log prefix", "[INFO] a, b\n{}\n{}\nc, d\n{}", "!1|{}|{}|!4|{}"},
	{"cut in a string", "{'a':'x\n{'b':2}\n", "!1|{'b':2}"},
	{"cut before a value", "{'a':\n{'b':2}\n{'c':3}\n", "!1|{'b':2}|{'c':3}"},
	{"cut before the last record", "{'a':[\n{'b':2}\n", "!1|{'b':2}"},
	{"cut before a pretty record", "{'a':\n{\n 'b': [\n  {}\n ]\n}\n{}", "!1|{'b':[{}]}|{}"},
	{"many cut lines", "{'a':\n{'a':\n{'a':\n{}\n{'a'\n", "!1|!2|!3|{}|!5"},
	{"further broken lines", "{'a':\n12\nx\n{y}\n{}", "!1|!2|!3|!4|{}"},
	{"indented lines", "  {x}\n  {}\n  y\n  {}", "!1|{}|!3|{}"},
	{"indented after a broken line", "{x}\n  {}\n{}", "!1|!2|{}"},
	{"broken pretty", "{\n  'a': x,\n  'b': [\n    {'c':1}\n  ]\n}\n{\n  'd': 1\n}", "!1|{'d':1}"},
	{"broken pretty, back to back", "{\n  'a': 1,\n}{\n  'd': 1\n}", "!1|{'d':1}"},
	{"broken hanging", "{'a': x,\n 'b': [\n  {'c':1}]}\n{}", "!1|{}"},
	{"not UTF-8", "{'a':'\xE9'}\n{'a':'é'}", "!1|{'a':'é'}"},
	{"at the size limit", "{'a':'" + strings.Repeat("x", 56) + "'}", "{'a':'" + strings.Repeat("x", 56) + "'}"},
	{"over the size limit", "{'a':'" + strings.Repeat("x", 57) + "'}\n{}", "!1|{}"},
	{"fits once compacted", "{\n" + strings.Repeat(" ", 200) + "'a':1}", "{'a':1}"},
	{"too large even compacted", "{}{\n'a':'" + strings.Repeat("x", 57) + "'}{}", "{}|!1|{}"},
	{"too much white space", "{\n" + strings.Repeat(" ", 300) + "'a':1\n}\n{}", "!1|{}"},
	{"depth limit", "{'a':[[[]]]}\n{'a':[[[[]]]]}\n{}", "{'a':[[[]]]}|!2|{}"},

	{"elements that are no objects", "[1,{},'],{}',[{'a':1}],null,{}]", "!1|{}|!1|!1|!1|{}"},
	{"broken element", "[{'a':1},{'a':x,'b':[{},{}]},{'a':3}]", "{'a':1}|!1|{'a':3}"},
	{"mismatched element", "[{'a':[1},2},{'n':1}]},{}]\n[{}]", "!1|{}"},
	{"oversized element", "[{'a':'" + strings.Repeat(`},\'`, 99) + "'},{}]", "!1|{}"},
	{"oversized unindented element", "[\n{\n'a':[\n" + strings.Repeat("{},\n", 99) + "{}\n]\n},\n{'b':1}\n]", "!2|{'b':1}"},
	{"oversized and cut element", "[\n{'a':'" + strings.Repeat("x", 99) + "',\n{'b':1}\n]", "!2|{'b':1}"},
	{"too deep element", "[{'a':[[[[{}]]]]},{}]", "!1|{}"},
	{"cut element", "[\n {'a':\n {'b':2},\n {'c':'x\n {}\n]", "!2|{'b':2}|!4|{}"},
	{"cut element after the bracket", "[{'a':\n {'b':2},\n {}]", "!1|{'b':2}|{}"},
	{"broken pretty element", "[\n  {\n    'a': 'x,\n    'b': [\n      {}\n    ]\n  },\n  {\n    'c': 1\n  }\n]", "!2|{'c':1}"},
	{"broken last element", "[\n  {\n    x\n  }\n]\n{}", "!2|{}"},
	{"cuddled elements", "[ {\n  'a' : x,\n  'b' : {\n  }\n}, {\n  'c' : 1\n} ]", "!1|{'c':1}"},
	{"missing comma", "[{}{'a':1},{}]", "{}|!1|{'a':1}|{}"},
	{"stray commas", "[{},,{},]", "{}|!1|{}|!1"},
	{"unclosed array", "\n[{},\n{}", "{}|{}|!2"},
	{"unclosed array, then another", "[{},\n[{'a':1}]", "{}|!1|{'a':1}"},
	{"array ends inside an element", "[{},{'a':", "{}|!1"},
}

var smallLimits = Options{MaxRecordBytes: 64, MaxDepth: 4}

func doubleQuoted(s string) string { return strings.ReplaceAll(s, "'", `"`) }

func TestFormsAtEverySplit(t *testing.T) {
	for _, c := range formCases {
		t.Run(c.name, func(t *testing.T) {
			input := doubleQuoted(c.input)
			whole := decodePieces(t, smallLimits, input)
			if got, want := strings.Join(whole.events, "|"), doubleQuoted(c.want); got != want {
				t.Fatalf("got  %s\nwant %s\n%q", got, want, whole.messages)
			}
			for at := range len(input) {
				whole.mustEqual(t, decodePieces(t, smallLimits, input[:at], input[at:]))
			}
			whole.mustEqual(t, decodePieces(t, smallLimits, chunks(input, 1)...))
		})
	}
}

func TestMessagesNameCauseAndRemedy(t *testing.T) {
	for input, want := range map[string]string{
		`{"a":"` + strings.Repeat("x", 99): "--max-record (64 B)",
		`{"a":[[[[`:                        "--max-depth (4)",
		`{'a':1}`:                          "keys in double quotes",
		`{"a":01}`:                         "leading zeros",
		`{"a":"C:\dir"}`:                   `write a backslash as \\`,
		"{\"a\":\"\xE9\"}":                 "convert the input to UTF-8",
		"\xFF\xFE{\x00":                    "UTF-16",
		"\x1b[31m":                         "byte 0x1B",
		"{\n  \"a\": 1\n  \"b\": 2\n}":     "on line 3",
		`{"a":1`:                           "input ends inside a record",
		`[{"a":[},{}]`:                     "skipped up to the next element",
		`[7]`:                              "is no JSON object",
	} {
		got := decodePieces(t, smallLimits, input).messages
		if len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%q gave %q, want one message with %q", input, got, want)
		}
	}
}

func TestRecordsComeOutBeforeClose(t *testing.T) {
	for input, want := range map[string][]string{
		`{"a":1}`:          {`{"a":1}`},
		`[{},{}`:           {"{}", "{}"},
		"{\"a\":1,\n{}":    {"!1", "{}"},
		"{\"a\":\n{}\n{":   {"!1", "{}"},
		"{\"a\":\"cut\n{}": {"!1", "{}"},
	} {
		out := &recorder{t: t}
		write(t, NewJSON(Options{}, out), input)
		if !slices.Equal(out.events, want) {
			t.Errorf("%q gave %q, want %q", input, out.events, want)
		}
	}
}
