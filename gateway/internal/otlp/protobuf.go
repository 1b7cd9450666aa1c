package otlp

import (
	"fmt"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Protobuf is OTLP's binary encoding.
type Protobuf struct{}

// ContentType names the encoding.
func (Protobuf) ContentType() string { return "application/x-protobuf" }

// Success is empty unless records were rejected.
func (Protobuf) Success(rejected int, message string) []byte {
	if rejected == 0 {
		return nil
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), numberAndText(rejected, message))
}

// Status explains a refusal.
func (Protobuf) Status(code int, message string) []byte { return numberAndText(code, message) }

// numberAndText is the layout of both ExportLogsPartialSuccess and Status.
func numberAndText(number int, text string) []byte {
	message := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(number))
	return protowire.AppendString(protowire.AppendTag(message, 2, protowire.BytesType), text)
}

func (Protobuf) check([]byte) error { return nil }

func (Protobuf) each(message []byte, f field, visit func([]byte) error) error {
	return eachDelimited(message, func(number protowire.Number, value []byte) error {
		if number != f.number {
			return nil
		}
		return visit(value)
	})
}

// eachDelimited visits the messages, strings and bytes in message.
func eachDelimited(message []byte, visit func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return fmt.Errorf("%w: it is not protobuf, or is cut short; check its Content-Type", ErrMalformed)
		}
		if kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			if err := visit(number, value); err != nil {
				return err
			}
		}
		message = message[size:]
	}
	return nil
}

func (Protobuf) prepare(raw []byte, into proto.Message, levels int) int {
	return mendAndCount(raw, into.ProtoReflect().Descriptor(), levels)
}

// mendAndCount puts '?' for the bytes of strings that are not UTF-8, over which unmarshalling would lose the record.
func mendAndCount(message []byte, schema protoreflect.MessageDescriptor, levels int) (count int) {
	// Unmarshalling reports what is broken or too deep.
	_ = eachDelimited(message, func(number protowire.Number, value []byte) error {
		count++
		switch f := schema.Fields().ByNumber(number); {
		case f == nil:
		case f.Kind() == protoreflect.StringKind:
			mend(value)
		case f.Kind() == protoreflect.MessageKind && levels > 0:
			count += mendAndCount(value, f.Message(), levels-1)
		}
		return nil
	})
	return count
}

func mend(text []byte) {
	if utf8.Valid(text) {
		return
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			text[0] = '?'
		}
		text = text[size:]
	}
}

func (Protobuf) unmarshal(raw []byte, into proto.Message, levels int) error {
	return proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: levels}.Unmarshal(raw, into)
}
