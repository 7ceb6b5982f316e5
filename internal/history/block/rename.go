package block

import "github.com/ganglion/ganglion/internal/history/row"

type renamed struct {
	Section
	old   map[string]string
	shape *row.Shape
}

// Rename returns some of a section's columns under new names. It is given the old names by the new.
func Rename(section Section, old map[string]string) Section {
	var columns []row.Column
	newNames := make(map[string]string, len(old))
	for name, before := range old {
		newNames[before] = name
	}
	for _, column := range section.Shape().Columns {
		if name, taken := newNames[column.Name]; taken {
			columns = append(columns, row.Column{Name: name, Kind: column.Kind})
		}
	}
	return renamed{section, old, Union([]*row.Shape{row.ShapeOf(columns)})}
}

func (r renamed) Shape() *row.Shape { return r.shape }

func (r renamed) Kinds(name string) Kinds {
	if before, taken := r.old[name]; taken {
		return r.Section.Kinds(before)
	}
	return 0
}

func (r renamed) Read(column row.Column, fields int, into *Chunk) (found bool, err error) {
	if column.Name, found = r.old[column.Name]; !found {
		return false, nil
	}
	return r.Section.Read(column, fields, into)
}
