package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// over wraps a call as a window function.
func (l *lowering) over(call *Node, r *overRule) *Node {
	over := &Over{Call: *call, Arguments: len(call.Args), Partitions: len(r.Partition), Frame: l.frame(r.Frame)}
	args := slices.Concat(call.Args, each(r.Partition, l.or))
	for _, order := range r.OrderBy {
		args, over.Orders = append(args, l.or(order.Expr)), append(over.Orders, Order{Desc: order.Desc, NullsFirst: order.NullsFirst})
	}
	n := l.node(Operator, call.Pos, "OVER", args...)
	n.Over, over.Call.Args = over, nil
	return n
}

func (l *lowering) frame(r *frameRule) *Frame {
	if r == nil {
		return nil
	}
	offset := func(bound *boundRule) int {
		if bound == nil || bound.Current {
			return 0
		}
		rows := Unbounded
		if bound.Rows != nil {
			rows = l.count(bound.Rows, 0)
		}
		if bound.Following {
			return rows
		}
		return -rows
	}
	frame := &Frame{offset(cmp.Or(r.From, r.Single)), offset(r.To)}
	switch byValue := strings.EqualFold(r.Unit, "RANGE"); {
	case frame.From > frame.To:
		l.failf(r.Pos, "the frame ends before it begins")
	case byValue && *frame == Frame{-Unbounded, 0}:
		return nil
	case byValue && *frame != Frame{-Unbounded, Unbounded}:
		l.failf(r.Pos, "a frame counts ROWS; for a span of time, use a window such as [RANGE 1m SLIDE 10s]")
	}
	return frame
}

// Function is the call of a window function, with its arguments.
func (n *Node) Function() *Node {
	call := n.Over.Call
	call.Args = n.Args[:n.Over.Arguments]
	return &call
}

// Keys are those of a window function's PARTITION BY and ORDER BY.
func (n *Node) Keys() (partition, order []*Node) {
	keys := n.Args[n.Over.Arguments:]
	return keys[:n.Over.Partitions], keys[n.Over.Partitions:]
}

func (f *formatter) over(n *Node) {
	f.node("", n.Function(), atomLevel)
	f.WriteString(" OVER (")
	partition, order := n.Keys()
	joint, space := "PARTITION BY ", ""
	for _, key := range partition {
		f.node(joint, key, orLevel)
		joint, space = ", ", " "
	}
	joint = space + "ORDER BY "
	for i, key := range order {
		f.node(joint, key, orLevel)
		if joint, space = ", ", " "; n.Over.Orders[i].Desc {
			f.WriteString(" DESC")
		}
		if n.Over.Orders[i].NullsFirst {
			f.WriteString(" NULLS FIRST")
		}
	}
	if frame := n.Over.Frame; frame != nil {
		f.WriteString(space + "ROWS BETWEEN " + boundText(frame.From) + " AND " + boundText(frame.To))
	}
	f.WriteString(")")
}

func boundText(offset int) string {
	rows, direction := offset, " FOLLOWING"
	if offset < 0 {
		rows, direction = -offset, " PRECEDING"
	}
	switch rows {
	case 0:
		return "CURRENT ROW"
	case Unbounded:
		return "UNBOUNDED" + direction
	}
	return fmt.Sprint(rows, direction)
}
