package checkpoint

// line is the duration of a checkpoint by the size of its state alone. It carries a forest past the sizes that it has seen.
type line struct{ fixedSeconds, secondsPerByte float64 }

// fitLine minimises relative errors, so that short checkpoints count as much as long ones. Neither term is negative.
func fitLine(samples []Sample) line {
	var w, wx, wxx, wy, wxy float64
	for _, s := range samples {
		x, y := usable(s.Features.StateBytes), bounded(s.Duration.Seconds()).Seconds()
		weight := 1 / (y * y)
		w, wx, wxx, wy, wxy = w+weight, wx+weight*x, wxx+weight*x*x, wy+weight*y, wxy+weight*x*y
	}
	const leastSpread = 1e-9 // below it, the sizes differ only by rounding
	spread := w*wxx - wx*wx
	slope := (w*wxy - wx*wy) / spread
	switch fixed := (wy - slope*wx) / w; {
	case spread <= leastSpread*w*wxx || slope <= 0:
		return line{fixedSeconds: wy / w}
	case fixed < 0:
		return line{secondsPerByte: wxy / wxx}
	default:
		return line{fixed, slope}
	}
}

func (l line) seconds(now Features) float64 {
	return bounded(l.fixedSeconds + l.secondsPerByte*usable(now.StateBytes)).Seconds()
}
