package trace

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	// timeNames has the likeliest first.
	timeNames = strings.Fields("t timestamp datetime time ts date seconds second sec elapsed minute hour day bucket")

	rateWords = strings.Fields("rate throughput")
	// Things that are counted, and the count itself.
	countWords = strings.Fields("count counts cnt n num total requests request reqs req records events messages msgs hits lines rows queries calls logs")
	// These may stand beside the others in a name that is still plain.
	fillerWords = strings.Fields("per of number sum avg mean star http all arrival input incoming ingest record event message query call log")
	// Names that say "the load is here", but not in what unit.
	vagueWords = strings.Fields("value load")

	ratesByWord = map[string]time.Duration{"rps": time.Second, "qps": time.Second, "eps": time.Second, "tps": time.Second, "rpm": time.Minute, "qpm": time.Minute}
	unitsByWord = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hours": time.Hour, "day": 24 * time.Hour, "days": 24 * time.Hour,
	}

	wordPattern  = regexp.MustCompile(`\pL+|\d+`)
	camelPattern = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
)

func wordsOf(name string) []string {
	name = camelPattern.ReplaceAllString(strings.ReplaceAll(name, "/", " per "), "$1 $2")
	return wordPattern.FindAllString(strings.ToLower(name), -1)
}

// measure is what a column's name says of its numbers.
type measure struct {
	kind  Kind          // empty if it says nothing
	per   time.Duration // of a rate
	plain bool          // it has no other words, as retry_count has
}

func measureOf(name string) measure {
	words, m := wordsOf(name), measure{plain: true}
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "per" && i+1 < len(words):
			per, used := spanOf(words[i+1:])
			if per == 0 {
				return measure{}
			}
			m.kind, m.per, i = Rates, per, i+used
		case ratesByWord[word] != 0:
			m.kind, m.per = Rates, ratesByWord[word]
		case slices.Contains(rateWords, word) && m.kind != Rates:
			m.kind, m.per = Rates, time.Second
		case slices.Contains(countWords, word) && m.kind == "":
			m.kind = Counts
		case !slices.Contains(countWords, word) && !slices.Contains(rateWords, word) && !slices.Contains(fillerWords, word):
			m.plain = false
		}
	}
	m.plain = m.plain && m.kind != ""
	return m
}

// spanOf reads "minute", "m" or "5 min" at the start of words.
func spanOf(words []string) (span time.Duration, used int) {
	times := time.Duration(1)
	if n, ok := number(words[0]); ok && len(words) > 1 {
		times, words, used = time.Duration(n), words[1:], 1
	}
	if words[0] == "m" {
		return times * time.Minute, used + 1
	}
	return times * unitsByWord[words[0]], used + 1
}

// unitOf is the unit that a time column's name gives, as time_ms does, or 0.
func unitOf(name string) time.Duration {
	for _, word := range wordsOf(name) {
		if unit := unitsByWord[word]; unit != 0 {
			return unit
		}
	}
	return 0
}

// named lists the names that hold one of the wanted words: whole names first, then such as "Time (s)".
func named(names, wanted []string) (found []int) {
	for _, whole := range []bool{true, false} {
		for _, want := range wanted {
			for i, name := range names {
				if words := wordsOf(name); slices.Contains(words, want) && whole == (len(words) == 1) {
					found = append(found, i)
				}
			}
		}
	}
	return found
}
