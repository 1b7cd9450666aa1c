// Package syslog turns a message of RFC 5424 or RFC 3164 into a record.
package syslog

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

var (
	severities = strings.Fields("emerg alert crit err warning notice info debug")
	facilities = strings.Fields(`kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock
		local0 local1 local2 local3 local4 local5 local6 local7`)
)

// message has empty strings for what was not given.
type message struct {
	time                        time.Time
	host, app, pid, msgid, text string
	elements                    []element
}

// Append adds the record, with no newline. What does not parse is kept whole as its message. now gives an old-style time its year and zone.
func Append(record []byte, text string, now time.Time) []byte {
	text = strings.TrimRight(text, "\r\n\x00")
	priority, rest := cutPriority(text)
	var m message
	var ok bool
	if modern, isModern := strings.CutPrefix(rest, "1 "); isModern && priority >= 0 {
		m, ok = parse5424(modern)
	} else {
		m, ok = parse3164(rest, now)
	}
	if !ok {
		m = message{text: text}
	}
	record = append(record, '{')
	member := func(name, value string) {
		if value != "" {
			record = append(gjson.AppendJSONString(append(record, name...), value), ',')
		}
	}
	if !m.time.IsZero() {
		record = append(m.time.AppendFormat(append(record, `"time":"`...), time.RFC3339Nano), `",`...)
	}
	member(`"host":`, m.host)
	member(`"app":`, m.app)
	member(`"pid":`, m.pid)
	member(`"msgid":`, m.msgid)
	if priority >= 0 {
		member(`"facility":`, facilities[priority/8])
		member(`"severity":`, severities[priority%8])
		record = append(strconv.AppendInt(append(record, `"severity_code":`...), int64(priority%8), 10), ',')
	}
	if len(m.elements) > 0 {
		record = append(appendElements(append(record, `"structured_data":`...), m.elements), ',')
	}
	return append(gjson.AppendJSONString(append(record, `"message":`...), m.text), '}')
}

// cutPriority gives -1 and the whole text if there is none.
func cutPriority(text string) (priority int, rest string) {
	digits, rest, closed := strings.Cut(strings.TrimPrefix(text, "<"), ">")
	number, err := strconv.ParseUint(digits, 10, 8)
	if !closed || text[0] != '<' || err != nil || int(number) >= 8*len(facilities) {
		return -1, text
	}
	return int(number), rest
}

func parse5424(rest string) (m message, ok bool) {
	var stamp string
	for _, part := range []*string{&stamp, &m.host, &m.app, &m.pid, &m.msgid} {
		if *part, rest, ok = strings.Cut(rest, " "); !ok {
			return m, false
		} else if *part == "-" {
			*part = ""
		}
	}
	var err error
	if m.time, err = time.Parse(time.RFC3339, stamp); err != nil && stamp != "" {
		return m, false
	}
	if m.elements, rest, ok = cutElements(rest); !ok || rest != "" && rest[0] != ' ' {
		return m, false
	}
	m.text = strings.TrimPrefix(strings.TrimPrefix(rest, " "), "\ufeff")
	return m, true
}

// parse3164 reads TIME [HOST] [APP[PID]:] TEXT.
func parse3164(rest string, now time.Time) (m message, ok bool) {
	if m.time, rest, ok = cutOldTime(strings.TrimLeft(rest, " "), now); !ok {
		return m, false
	}
	isTag := func(word string) bool {

		return len(word) > 1 && strings.HasSuffix(word, ":") && !strings.HasSuffix(word, "::") || strings.HasSuffix(word, "]") && strings.Index(word, "[") > 0

	}
	word, after, _ := strings.Cut(rest, " ")
	if !isTag(word) && after != "" {
		m.host, rest = word, after
		word, after, _ = strings.Cut(rest, " ")
	}
	if isTag(word) {
		app, pid, _ := strings.Cut(strings.TrimSuffix(word, ":"), "[")
		m.app, m.pid, rest = app, strings.TrimSuffix(pid, "]"), after
	}
	m.text = rest
	return m, true
}

// cutOldTime takes the year that puts the time before now, or at most a month after.
func cutOldTime(text string, now time.Time) (_ time.Time, rest string, ok bool) {
	word, rest, _ := strings.Cut(text, " ")
	if at, err := time.Parse(time.RFC3339, word); err == nil {
		return at, rest, true
	}
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return time.Time{}, text, false
	}
	seconds, rest, _ := strings.Cut(text[colon:], " ")
	stamp := strings.TrimSuffix(text[:colon+len(seconds)], ":")
	at, err := time.Parse(time.Stamp, stamp)
	if err != nil {
		at, err = time.ParseInLocation("Jan _2 2006 15:04:05", stamp, now.Location())
		return at, rest, err == nil
	}
	for year := now.Year() + 1; ; year-- {
		dated := time.Date(year, at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), now.Location())
		if dated.Before(now.AddDate(0, 1, 0)) && dated.Month() == at.Month() {
			return dated, rest, true
		}
	}
}
