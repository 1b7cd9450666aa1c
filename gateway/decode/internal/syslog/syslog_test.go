package syslog

import (
	"encoding/json"
	"testing"
	"time"
)

var now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.FixedZone("", 3600))

const info = `"facility":"user","severity":"info","severity_code":6,`

var messages = map[string]string{
	`<14>1 2026-01-01T00:00:00.5Z box app 7 ID [a x="1" y="\]\"" x="2"][b] ` + "\ufeffhi\n": `{"time":"2026-01-01T00:00:00.5Z","host":"box","app":"app","pid":"7","msgid":"ID",` +
		info + `"structured_data":{"a":{"x":["1","2"],"y":"]\""},"b":{}},"message":"hi"}`,
	`<14>1 - - - - - -`:                           `{` + info + `"message":""}`,
	`<14>Dec 31 23:59:59 box sshd[7]: a: b`:       `{"time":"2026-12-31T23:59:59+01:00","host":"box","app":"sshd","pid":"7",` + info + `"message":"a: b"}`,
	`<14>Jan  1 00:00:09 cron: ran`:               `{"time":"2027-01-01T00:00:09+01:00","app":"cron",` + info + `"message":"ran"}`,
	`2026-05-01T10:00:00+02:00 box kernel[0] up`:  `{"time":"2026-05-01T10:00:00+02:00","host":"box","app":"kernel","pid":"0","message":"up"}`,
	`<14>1 2026-01-01T00:00:00Z box app - - [a x`: `{` + info + `"message":"\u003c14\u003e1 2026-01-01T00:00:00Z box app - - [a x"}`,
	"plain \xff": "{\"message\":\"plain \ufffd\"}",
}

func TestMessages(t *testing.T) {
	for text, want := range messages {
		if got := string(Append(nil, text, now)); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func FuzzEveryMessageIsARecord(f *testing.F) {
	for text := range messages {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if record := Append(nil, text, now); !json.Valid(record) {
			t.Errorf("%s", record)
		}
	})
}
