package grid

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
)

const beanPrefix = "Hadoop:service="

// bean is the attributes of one MBean of a Hadoop or HBase daemon.
type bean map[string]any

// beans makes a query of the daemon's JMX servlet.
func (e *endpoint) beans(ctx context.Context, query string) ([]bean, error) {
	var reply struct{ Beans []bean }
	if err := e.getJSON(ctx, "/jmx?"+query, &reply); err != nil {
		return nil, err
	}
	if reply.Beans == nil {
		return nil, unexpected("that of a JMX servlet")
	}
	return reply.Beans, nil
}

// bean returns the first of the named beans that the daemon has, or nil. A name
// that ends in ::ATTRIBUTE spares the daemon the work of the other attributes.
func (e *endpoint) bean(ctx context.Context, names ...string) (bean, error) {
	for _, name := range names {
		query := "qry="
		if strings.Contains(name, "::") {
			query = "get="
		}
		found, err := e.beans(ctx, query+beanPrefix+name)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(found, func(b bean) bool { return b.is(name) }); at >= 0 {
			return found[at], nil
		}
	}
	return nil, nil
}

// is takes a name as endpoint.bean does.
func (b bean) is(name string) bool {
	name, _, _ = strings.Cut(name, "::")
	return b.text("name") == beanPrefix+name
}

// service is the kind of daemon that has the bean, or empty for a bean of Java's own.
func (b bean) service() string {
	name, ours := strings.CutPrefix(b.text("name"), beanPrefix)
	if !ours {
		return ""
	}
	service, _, _ := strings.Cut(name, ",")
	return service
}

func (b bean) text(key string) string {
	text, _ := b[key].(string)
	return text
}

// decode reads an attribute that is JSON inside a string, and reports whether it could.
func (b bean) decode(key string, into any) bool {
	return json.Unmarshal([]byte(b.text(key)), into) == nil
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

// sum adds up counts of troubles, which old versions may lack.
func (b bean) sum(keys ...string) (sum uint64) {
	for _, key := range keys {
		if count := b.count(key); count != nil {
			sum += *count
		}
	}
	return sum
}

// less subtracts counts that were not all taken at the same instant.
func less(count, part uint64) uint64 { return count - min(count, part) }
