package fn

import "google.golang.org/protobuf/encoding/protowire"

// Field numbers from run_function.proto, for the messages that hold objects.
const (
	requestObserved          = 2
	requestDesired           = 3
	requestInput             = 4
	requestContext           = 5
	requestExtraResources    = 6
	requestRequiredResources = 8

	responseDesired = 2
	responseContext = 4

	stateComposite = 1
	stateResources = 2

	resourceObject     = 1
	resourceConnection = 2
	resourceReady      = 3

	entryKey   = 1
	entryValue = 2
)

// A wireField is one field of a message.
type wireField struct {
	number protowire.Number
	// data is a length-delimited field's content, and varint a varint field's.
	data   []byte
	varint uint64
	// whole is the field with its tag.
	whole []byte
}

// A wireReader reads messages, and keeps the first error.
type wireReader struct{ err error }

func (r *wireReader) fields(message []byte) func(yield func(wireField) bool) {
	return func(yield func(wireField) bool) {
		for len(message) > 0 && r.err == nil {
			number, kind, n := protowire.ConsumeField(message)
			if n < 0 {
				r.err = protowire.ParseError(n)
				return
			}
			f := wireField{number: number, whole: message[:n]}
			_, _, tagLength := protowire.ConsumeTag(message)
			switch kind {
			case protowire.BytesType:
				f.data, _ = protowire.ConsumeBytes(message[tagLength:])
			case protowire.VarintType:
				f.varint, _ = protowire.ConsumeVarint(message[tagLength:])
			}
			if message = message[n:]; !yield(f) {
				return
			}
		}
	}
}

// entry reads an entry of a map with string keys.
func (r *wireReader) entry(message []byte) (key string, value []byte) {
	for f := range r.fields(message) {
		switch f.number {
		case entryKey:
			key = string(f.data)
		case entryValue:
			value = f.data
		}
	}
	return key, value
}

func appendField(b []byte, number protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), data)
}

// appendEntry appends an entry of the map field with that number.
func appendEntry(b []byte, number protowire.Number, key string, value []byte) []byte {
	length := protowire.SizeTag(entryKey) + protowire.SizeBytes(len(key)) + protowire.SizeTag(entryValue) + protowire.SizeBytes(len(value))
	b = protowire.AppendVarint(protowire.AppendTag(b, number, protowire.BytesType), uint64(length))
	b = protowire.AppendString(protowire.AppendTag(b, entryKey, protowire.BytesType), key)
	return appendField(b, entryValue, value)
}
