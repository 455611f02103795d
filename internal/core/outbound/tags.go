package outbound

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// Each field of a body that can hold text says in a tag who wrote it:
//
//	Purpose string `screen:"yes"`
//	Value   string `screen:"no: it comes from the peer's view of the vault"`
//
// A field tagged yes is a string, or a list of them.
const tagName, tagYes, tagNo = "screen", "yes", "no: "

// checkTags returns an error if a string in t is neither screened nor exempt.
func checkTags(t reflect.Type) error {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			tag := field.Tag.Get(tagName)
			isText := field.Type.Kind() == reflect.String ||
				(field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.String)
			if (tag == tagYes && isText && field.IsExported()) || strings.HasPrefix(tag, tagNo) {
				continue
			}
			if err := checkTags(field.Type); err != nil {
				return fmt.Errorf("%s.%s: %w", t, field.Name, err)
			}
		}
		return nil
	case reflect.Slice, reflect.Pointer:
		if t.Elem().Kind() != reflect.Uint8 {
			return checkTags(t.Elem())
		}
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint64:
		return nil
	case reflect.Array: // an id
		if t.Elem().Kind() == reflect.Uint8 {
			return nil
		}
	}
	return errors.New(`it can hold text, so tag it screen:"yes" or screen:"no: why not"`)
}

// hasScreened reports whether a body of type t can have words that somebody wrote.
func hasScreened(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if tag := field.Tag.Get(tagName); tag == tagYes || tag == "" && hasScreened(field.Type) {
				return true
			}
		}
	case reflect.Slice, reflect.Pointer:
		return hasScreened(t.Elem())
	}
	return false
}

// screened returns the strings in body that somebody wrote.
func screened(body any) []string { return appendScreened(nil, reflect.ValueOf(body), false) }

func appendScreened(texts []string, v reflect.Value, tagged bool) []string {
	switch v.Kind() {
	case reflect.String:
		if tagged && v.Len() > 0 {
			texts = append(texts, v.String())
		}
	case reflect.Pointer:
		texts = appendScreened(texts, v.Elem(), tagged)
	case reflect.Slice:
		for i := range v.Len() {
			texts = appendScreened(texts, v.Index(i), tagged)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if tag := v.Type().Field(i).Tag.Get(tagName); !strings.HasPrefix(tag, tagNo) {
				texts = appendScreened(texts, v.Field(i), tag == tagYes)
			}
		}
	}
	return texts
}
