package call

import (
	"reflect"

	"ssh-mcp/openssh/spool"
	"ssh-mcp/tools/schema"
)

// shrink cuts the longest lists and strings of the struct that out points to, until it encodes in
// limit bytes. It sets a field named truncated, if there is one.
func shrink(out reflect.Value, limit int) {
	for _, field := range schema.Fields(out.Type().Elem()) {
		if field.Name == "truncated" && field.Type.Kind() == reflect.Bool {
			out.Elem().FieldByIndex(field.Index).SetBool(true)
		}
	}
	for size := encodedSize(out); size > limit; size = encodedSize(out) {
		if !cut(out, size-limit) {
			return
		}
	}
}

func encodedSize(v reflect.Value) int { return len(JSON(v.Interface())) }

// cut takes up to about excess bytes from the heaviest part of v, and reports whether it took any.
func cut(v reflect.Value, excess int) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil() && cut(v.Elem(), excess)
	case reflect.String:
		// Shorter strings are names, ids and enum values, which mean nothing in part.
		if v.Len() <= 64 {
			return false
		}
		keep := max(60, kept(v.Len(), encodedSize(v), excess+3))
		v.SetString(string(spool.CutEnd([]byte(v.String()), keep)) + "…")
		return true
	case reflect.Slice:
		if v.Len() == 0 {
			return false
		}
		size := encodedSize(v)
		if first := v.Index(0); encodedSize(first) > size/2 && cut(first, excess) {
			return true
		}
		v.SetLen(max(min(1, v.Len()-1), kept(v.Len(), size, excess)))
		return true
	case reflect.Struct:
		var heaviest reflect.Value
		most := 0
		for _, field := range schema.Fields(v.Type()) {
			value, err := v.FieldByIndexErr(field.Index)
			if err != nil || field.Name == "notes" || value.Kind() == reflect.Map {
				continue
			}
			if size := encodedSize(value); size > most {
				heaviest, most = value, size
			}
		}
		return most > 0 && cut(heaviest, excess)
	default:
		return false
	}
}

// kept returns how many of n equal parts, which together have size bytes, remain after losing excess.
// It keeps at least half, so that other heavy fields give their share in the next round.
func kept(n, size, excess int) int {
	return min(n-1, max(n/2, n*(size-excess)/size))
}
