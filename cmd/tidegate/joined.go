package main

import (
	"regexp"
	"slices"
)

const secondAddress = `(?i)[,;\s](exec:|file:|mean:|[a-z+]+://|(stdout|null)\s*(,|$))`

// secondValues find where a second value begins, in flags that would else take it for a part of the first.
var secondValues = map[string]string{
	"sink": secondAddress, "query-sink": `,\s*[\w.-]+=[a-z+]+(:|$)`, "source": secondAddress,
	"priority":    `,\s*[\w.]+\s*(!?=|[<>])`,
	"field":       `,\s*[\w.-]+=(header:|text:|peer|arrival|topic)`,
	"sink-header": `,\s*[A-Za-z][\w-]*: `,
	"allow-host":  `[,\s]`,
}

// commandPattern is a value that holds a command, in which anything may stand.
var commandPattern = regexp.MustCompile(`(?i)^([\w.-]+=\s*)?exec:`)

func checkNotJoined(flag string, values []string) error {
	if secondValues[flag] == "" {
		return nil
	}
	second := regexp.MustCompile(secondValues[flag])
	if slices.ContainsFunc(values, func(value string) bool { return second.MatchString(value) && !commandPattern.MatchString(value) }) {
		return usagef("one value of --%s seems to hold several; repeat the flag, or write a list in a --config file (in a URL, write a comma as %%2C)", flag)
	}
	return nil
}
