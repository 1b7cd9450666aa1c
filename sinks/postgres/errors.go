package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidegate/tidegate/sinks"
)

// The codes are those of the appendix "PostgreSQL Error Codes".
const readOnly, noPrivilege, noUniqueIndex = "25006", "42501", "42P10"

var (
	// Data exceptions, integrity constraints, a view's check, program limits, and errors raised by a trigger.
	badRowClasses = []string{"22", "23", "44", "54", "P0"}
	// Serialisation failure, deadlock, out of memory, too many connections, lock timeout, statement timeout.
	busyStates = []string{"40001", "40P01", "53200", "53300", "55P03", "57014"}
)

func stateOf(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

// classify knows that nothing is stored before the commit.
func classify(err error, committing bool) error {
	server, answered := errors.AsType[*pgconn.PgError](err)
	connect, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case err == nil, errors.Is(err, sinks.ErrUnavailable):
		return err
	case committing && (!answered || server.Severity != "ERROR"):
		return fmt.Errorf("%w: %w", sinks.ErrNoAnswer, err)
	case !answered && connecting:
		return fmt.Errorf("%w: %w", sinks.ErrUnavailable, connect.Unwrap())
	case !answered:
		return fmt.Errorf("%w: %w", sinks.ErrUnavailable, err)
	case !connecting && (slices.Contains(badRowClasses, server.Code[:min(2, len(server.Code))]) || server.Routine == "ExecWithCheckOptions"):
		return &sinks.Quoted{ // its message may hold a value
			Answer: fmt.Sprintf("%.1000s", strings.TrimSpace(server.Message+" "+server.Detail+" "+server.Where)),
			Err:    fmt.Errorf("%w: PostgreSQL answered with SQLSTATE %s", sinks.ErrRefused, server.Code),
		}
	case slices.Contains(busyStates, server.Code):
		return fmt.Errorf("%w: %w", sinks.ErrBusy, server)
	case strings.HasPrefix(server.Code, "28"), server.Code == noPrivilege:
		return fmt.Errorf("%w: %w: check the credentials and the right to insert", sinks.ErrDenied, server)
	case server.Code == noUniqueIndex:
		return fmt.Errorf("%w: key= needs a unique index on exactly its columns; create one", sinks.ErrUnavailable)
	}
	return fmt.Errorf("%w: %w", sinks.ErrUnavailable, server)
}
