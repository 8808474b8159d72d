package args

import (
	"reflect"
	"slices"

	"ssh-mcp/tools/schema"
)

// WithRole returns the strings of one role that an input was given, in order.
func WithRole(input any, role schema.Role) (texts []string) {
	schema.Walk(input, func(field schema.Field, value reflect.Value) {
		if field.Role == role {
			for _, text := range Strings(value) {
				texts = append(texts, text.String())
			}
		}
	})
	return texts
}

// Takes reports whether an input has an argument of this role, given or not.
func Takes(input any, role schema.Role) bool {
	hasRole := func(field schema.Field) bool { return field.Role == role }
	return slices.ContainsFunc(schema.Fields(reflect.TypeOf(input).Elem()), hasRole)
}

// WorksAtAPlace reports whether an input's tool works on its host as some user, and is not just about the connection.
// Those tools are the ones that take sudo.
func WorksAtAPlace(input any) bool {
	isSudo := func(field schema.Field) bool { return field.Name == "sudo" }
	return slices.ContainsFunc(schema.Fields(reflect.TypeOf(input).Elem()), isSudo)
}

// Strings returns an argument that is a string and was given, or the items of one that is a list.
func Strings(value reflect.Value) (texts []reflect.Value) {
	if value.IsZero() {
		return nil
	}
	if value = reflect.Indirect(value); value.Kind() == reflect.String {
		return []reflect.Value{value}
	}
	for _, item := range value.Seq2() {
		texts = append(texts, item)
	}
	return texts
}
