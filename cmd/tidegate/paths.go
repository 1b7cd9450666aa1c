package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// parsePath reads a path that no shell has seen. It refuses what is more likely a slip than a name.
func parsePath(text string) (string, error) {
	first, rest, _ := strings.Cut(filepath.ToSlash(text), "/")
	switch {
	case strings.TrimSpace(text) == "":
		return "", errors.New("the path is empty; give one, or leave the setting out")
	case slices.Contains([]string{"null", "nil", "none", "off", "on", "false", "true", "no", "yes"}, strings.ToLower(text)):
		return "", fmt.Errorf("%s is no path; leave the setting out, or write ./%[1]s", text)
	case first == "~":
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	case strings.HasPrefix(first, "~"), strings.HasPrefix(first, "$"), strings.HasPrefix(first, "%"):
		return "", fmt.Errorf("%s is not expanded here; give the whole path, or ${NAME} in a --config file, or write ./%[1]s", first)
	}
	return text, nil
}

// pathFlag is a flag that names a file or a folder.
type pathFlag struct{ target *string }

func (s *flagSet) path(target *string, name, usage string) { s.value(pathFlag{target}, name, usage) }

func (p pathFlag) Set(text string) (err error) {
	*p.target, err = parsePath(text)
	return err
}

func (p pathFlag) Get() any { return *p.target }

func (p pathFlag) String() string {
	if p.target == nil {
		return ""
	}
	return *p.target
}
