package dominance

// events is the event list: a heap with one entry for each candidate, its promotion if it is hidden and its expiry if not.
type events []event

type event struct {
	after int64 // it happens once this time has passed
	*candidate
}

func (e *events) push(c *candidate) {
	c.event = len(*e)
	*e = append(*e, event{candidate: c})
	e.update(c)
}

func (e *events) remove(c *candidate) {
	last := (*e)[len(*e)-1]
	(*e)[len(*e)-1] = event{}
	*e = (*e)[:len(*e)-1]
	if last.candidate != c {
		last.event = c.event
		e.update(last.candidate)
	}
}

// update moves a candidate's entry to where its time belongs.
func (e events) update(c *candidate) {
	moving, i := event{c.Until, c}, c.event
	if c.hidden() {
		moving.after = c.hiddenUntil
	}
	for ; i > 0 && e[(i-1)/2].after > moving.after; i = (i - 1) / 2 {
		e.put(i, e[(i-1)/2])
	}
	for child := 2*i + 1; child < len(e); i, child = child, 2*child+1 {
		if child+1 < len(e) && e[child+1].after < e[child].after {
			child++
		}
		if e[child].after >= moving.after {
			break
		}
		e.put(i, e[child])
	}
	e.put(i, moving)
}

func (e events) put(i int, entry event) { e[i], entry.event = entry, i }
