package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

// describeSQL takes the name as it is, then as SCHEMA.TABLE, and then in small letters. It looks through a domain, and into an array.
const describeSQL = `
SELECT c.oid::regclass, c.relkind <> 'v' AND NOT row_security_active(c.oid), current_setting('max_connections'),
  a.attname, coalesce(item.typname, base.typname), item.oid IS NOT NULL,
  a.atthasdef OR a.attidentity <> '' OR own.typdefault IS NOT NULL OR c.relkind = 'v', a.attnotnull
FROM pg_class c
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
JOIN pg_type own ON own.oid = a.atttypid
JOIN pg_type base ON base.oid = coalesce(nullif(own.typbasetype, 0), own.oid)
LEFT JOIN pg_type item ON item.oid = base.typelem AND base.typcategory = 'A'
WHERE c.oid = coalesce(to_regclass($1), to_regclass($2), to_regclass(lower($2)))
ORDER BY a.attnum`

// table is what the server has said of one.
type table struct {
	name      string // quoted
	takesCopy bool
	columns   []column // that records fill
	quoted    []string // their names
	fields    *store.Fields
}

type column struct {
	name, typeName               string
	isArray, hasDefault, notNull bool
	isPlain, isInteger           bool // it reads text as it is, or digits
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (s *Sink) describe(ctx context.Context, conn *pgconn.PgConn) (*table, error) {
	qualified := strings.Replace(quoteName(s.name), ".", `"."`, 1)
	result := conn.ExecParams(ctx, describeSQL, [][]byte{[]byte(quoteName(s.name)), []byte(qualified)}, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	if len(result.Rows) == 0 {
		return nil, fmt.Errorf("%w: there is no table %q; create it, or correct ?table=", sinks.ErrUnavailable, s.name)
	}
	isTrue := func(cell []byte) bool { return string(cell) == "t" }
	first := result.Rows[0]
	connections, _ := strconv.ParseInt(string(first[2]), 10, 64)
	s.pool.fitTo(connections)
	t := &table{name: string(first[0]), takesCopy: isTrue(first[1])}
	var names []string
	for _, row := range result.Rows {
		c := column{name: string(row[3]), typeName: string(row[4]), isArray: isTrue(row[5]), hasDefault: isTrue(row[6]), notNull: isTrue(row[7])}
		c.isPlain, c.isInteger = !c.isArray && readsOwnText(c.typeName), !c.isArray && strings.HasPrefix(c.typeName, "int")
		if s.whole == "" || c.name == s.whole || slices.Contains(s.key, c.name) {
			t.columns, t.quoted, names = append(t.columns, c), append(t.quoted, quoteName(c.name)), append(names, c.name)
		}
	}
	t.fields = store.NewFields(names, &s.unknown)
	if t.fields.Whole = slices.Index(names, s.whole); s.whole != "" && t.fields.Whole < 0 {
		return nil, fmt.Errorf("%w: the table has no column %q; add it as jsonb, or correct column=", sinks.ErrUnavailable, s.whole)
	}
	return t, nil
}
