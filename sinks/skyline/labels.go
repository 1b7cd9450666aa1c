package skyline

import (
	"fmt"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
)

func (s Spec) labelled() bool { return s.Key != "" || s.By != "" }

// labelPaths are those of By and Key, as far as they are set.
func (s Spec) labelPaths() (paths []field.Path, err error) {
	for _, name := range []string{s.By, s.Key} {
		if name == "" {
			continue
		}
		path, err := field.Parse(name)
		if err != nil {
			return nil, fmt.Errorf("the skyline's key or group: %w", err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// newSet returns an empty set for a valid spec. order puts the points of one key in order, or tells keys apart otherwise.
func (s Spec) newSet(order func(dominance.Point, *dominance.Label)) dominance.Set {
	if !s.labelled() {
		return dominance.NewMaintainer(len(s.Dimensions))
	}
	paths, _ := s.labelPaths()
	fields := field.NewSet(paths...)
	return dominance.NewGroups(len(s.Dimensions), s.Key != "", func(p dominance.Point) (label dominance.Label) {
		found := fields.Find(p.Record)
		if s.By != "" {
			label.Group = string(found[0].Bare())
		}
		if s.Key != "" {
			label.Key = string(found[len(paths)-1].Bare())
			order(p, &label)
		}
		return label
	})
}
