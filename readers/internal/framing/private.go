package framing

import "reflect"

// PrivateBytes returns the whole of a byte slice that lies along a path of
// fields from root, or nil. It is for readers.Job's Pageable: the decoding
// libraries do not export their windows. A test of each codec checks its path.
func PrivateBytes[T any](root *T, path ...string) []byte {
	value := reflect.ValueOf(root)
	for _, name := range path {
		value = reflect.Indirect(value)
		if value.Kind() != reflect.Struct {
			return nil
		}
		value = value.FieldByName(name)
	}
	if !value.IsValid() || value.Type() != reflect.TypeFor[[]byte]() {
		return nil
	}
	return value.Bytes()[:value.Cap()]
}
