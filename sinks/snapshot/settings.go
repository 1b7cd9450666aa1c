package snapshot

import (
	"cmp"
	"fmt"
)

// Same fails, naming both values, if a setting has changed.
func Same[T comparable](setting string, saved, current T) error {
	if saved == current {
		return nil
	}
	return fmt.Errorf("%s was %q when the snapshot was made, and is %q now; change it back, or use another --data-dir",
		setting, fmt.Sprint(saved), fmt.Sprint(current))
}

// TimeSettings say how a record's time is read.
type TimeSettings struct{ Field, Unit string }

// Same fails if current would read other times.
func (saved TimeSettings) Same(current TimeSettings) error {
	if err := Same("--time", saved.Field, current.Field); err != nil || saved.Field == "" {
		return err
	}
	return Same("--time-unit", cmp.Or(saved.Unit, "s"), cmp.Or(current.Unit, "s"))
}
