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

// AsksForSudo reports whether an input, or an item of one of its lists, has sudo set.
func AsksForSudo(input any) (asked bool) {
	schema.Walk(input, func(field schema.Field, value reflect.Value) {
		value = reflect.Indirect(value)
		asked = asked || (field.Name == "sudo" && value.Kind() == reflect.Bool && value.Bool())
	})
	return asked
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
