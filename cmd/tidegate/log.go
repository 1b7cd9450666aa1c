package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/tidegate/tidegate/sinks/console"
	"golang.org/x/term"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// logLevel is the value of --log-level.
type logLevel struct{ zerolog.Level }

func (l *logLevel) declare(f *flagSet) {
	l.Level, f.category = zerolog.InfoLevel, ""
	f.value(l, "log-level", "log what is of `LEVEL` or above: debug, info, warn or error")
}

func (l *logLevel) Get() any { return l.Level }

func (l *logLevel) Set(text string) error {
	level, err := zerolog.ParseLevel(strings.TrimSuffix(strings.ToLower(text), "ing"))
	if err != nil || level < zerolog.DebugLevel || level > zerolog.ErrorLevel {
		return errors.New("give debug, info, warn or error")
	}
	l.Level = level
	return nil
}

// apply holds for all logs of the process, so that a reload reaches those in use.
func (l *logLevel) apply() { zerolog.SetGlobalLevel(l.Level) }

// newLog writes to standard error: for people on a terminal, JSON otherwise.
func newLog() zerolog.Logger {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	log := zerolog.New(console.Log)
	if isTerminal(os.Stderr) {
		message := func(text any) string { return console.Visible(fmt.Sprint(text)) }
		log = log.Output(zerolog.ConsoleWriter{Out: console.Log, TimeFormat: time.TimeOnly, FormatMessage: message})
	}
	return log.With().Timestamp().Logger()
}

// standardOutput is for users' text, which must not command a terminal.
func standardOutput() io.Writer {
	if isTerminal(os.Stdout) {
		return console.Harmless{To: console.Out()}
	}
	return console.Out()
}

// tell says something to the user of a command that reads files.
func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "tidegate:", console.Visible(fmt.Sprintf(format, args...)))
}
