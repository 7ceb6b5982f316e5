package grid

import (
	"context"
	"slices"
)

// bean is the attributes of one MBean of a Hadoop daemon.
type bean map[string]any

// bean returns the first of the named beans that the daemon has, or nil.
func (e *endpoint) bean(ctx context.Context, names ...string) (bean, error) {
	for _, name := range names {
		name = "Hadoop:service=" + name
		var reply struct{ Beans []bean }
		if err := e.getJSON(ctx, "/jmx?qry="+name, &reply); err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(reply.Beans, func(b bean) bool { return b.text("name") == name }); at >= 0 {
			return reply.Beans[at], nil
		}
	}
	return nil, nil
}

func (b bean) text(key string) string {
	text, _ := b[key].(string)
	return text
}

// count returns the first of the attributes that is a count, or nil.
func (b bean) count(keys ...string) *uint64 {
	for _, key := range keys {
		if number, ok := b[key].(float64); ok && number >= 0 && number < 1<<63 {
			return new(uint64(number))
		}
	}
	return nil
}

// countOrZero is for counts of troubles, which old versions may lack.
func (b bean) countOrZero(key string) uint64 {
	if count := b.count(key); count != nil {
		return *count
	}
	return 0
}
