package hadooprpc

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Message is a protocol buffer. Its fields are read and written by number, as only
// a handful of the servers' are needed. A field that is absent or damaged reads as zero.
type Message []byte

// WithUint returns the message with an integer, a boolean or an enum added.
func (m Message) WithUint(field protowire.Number, value uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

// WithText returns the message with a string added.
func (m Message) WithText(field protowire.Number, text string) Message {
	return m.With(field, Message(text))
}

// With returns the message with another nested in it.
func (m Message) With(field protowire.Number, inner Message) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), inner)
}

// Uint returns an integer, a boolean or an enum.
func (m Message) Uint(field protowire.Number) (value uint64) {
	for encoded := range m.values(field, protowire.VarintType) {
		value, _ = protowire.ConsumeVarint(encoded)
	}
	return value
}

// Text returns a string.
func (m Message) Text(field protowire.Number) string { return string(m.Message(field)) }

// Message returns a nested message, or nil if there is none.
func (m Message) Message(field protowire.Number) (last Message) {
	for inner := range m.Each(field) {
		last = inner
	}
	return last
}

// Each yields the messages of a repeated field.
func (m Message) Each(field protowire.Number) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for encoded := range m.values(field, protowire.BytesType) {
			if inner, _ := protowire.ConsumeBytes(encoded); !yield(inner) {
				return
			}
		}
	}
}

func (m Message) values(field protowire.Number, kind protowire.Type) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := []byte(m); len(rest) > 0; {
			number, found, length := protowire.ConsumeField(rest)
			if length < 0 {
				return
			}
			_, _, tagLength := protowire.ConsumeTag(rest)
			if number == field && found == kind && !yield(rest[tagLength:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}
