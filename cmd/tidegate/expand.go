package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	reference    = regexp.MustCompile(`\$?\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// expand replaces ${NAME} and ${file:PATH} in a value of the configuration file, and $${ by ${.
// SQL and commands are left alone: there, the text has a meaning of its own. Errors hold no value.
func expand(key, value string) (_ string, err error) {
	_, afterName, _ := strings.Cut(value, "=")
	switch {
	case key == "query" || key == "where" || key == "select":
		return value, nil
	case (key == "sink" || key == "to" || strings.HasSuffix(key, "-to")) && hasScheme(value, []string{"exec"}), key == "query-sink" && hasScheme(strings.TrimSpace(afterName), []string{"exec"}):
		return value, nil
	}
	expanded := reference.ReplaceAllStringFunc(value, func(written string) string {
		if strings.HasPrefix(written, "$$") {
			return written[1:]
		}
		text, failure := lookUp(written)
		err = cmp.Or(err, failure)
		return text
	})
	return expanded, err
}

func lookUp(written string) (string, error) {
	name, closed := strings.CutSuffix(written[len("${"):], "}")
	if path, isFile := strings.CutPrefix(name, "file:"); isFile && closed {
		path, err := parsePath(path)
		if err != nil {
			return "", err
		}
		text, err := readText(path)
		return strings.TrimRight(text, "\r\n"), err
	}
	if !closed || !variableName.MatchString(name) {
		return "", errors.New("write ${NAME} or ${file:PATH}, or $${ for the text ${")
	}
	value, isSet := os.LookupEnv(name)
	if !isSet {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}

// readText reads a small file that an editor may have saved with a byte-order mark.
func readText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	return text, err
}
