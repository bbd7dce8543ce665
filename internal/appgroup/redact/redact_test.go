package redact_test

import (
	"errors"
	"testing"

	"coppice.dev/coppice/internal/appgroup/redact"
)

func TestError(t *testing.T) {
	for name, c := range map[string]struct {
		value      any
		text, want string
	}{
		"quoted":                   {"hunter2", `Invalid value: "hunter2": no`, `Invalid value: "[value]": no`},
		"nested":                   {[]any{map[string]any{"a": "hunter2"}}, "hunter2, hunter2", "[value], [value]"},
		"long, inside a word":      {"correcthorse", "xcorrecthorsey", "x[value]y"},
		"short, inside a word":     {"prod", "cannot produce prod", "cannot produce [value]"},
		"too short to be secret":   {"on", "on line 1", "on line 1"},
		"escaped":                  {`pa"ss<word`, `"pa\"ss<word" "pa\"ss\u003cword"`, `"[value]" "[value]"`},
		"a piece that YAML quotes": {"*Tr0ub4dor and 3", "yaml: unknown anchor 'Tr0ub4dor' in `Tr0ub4d...`", "yaml: unknown anchor '[value]' in `[value]...`"},
		"base64":                   {"hunter2", "data: aHVudGVyMg==", "data: [value]"},
		"one line of several":      {"first line\n  second line\n", "near second line", "near [value]"},
		"number":                   {float64(12345678), "12345678 or 1.2345678e+07", "[value] or [value]"},
		"one value begins others":  {[]any{"secret-1", "secret-1-more"}, "secret-1-more!", "[value]!"},
	} {
		if got := redact.Error(errors.New(c.text), map[string]any{"key": c.value}); got.Error() != c.want || errors.Unwrap(got) != nil {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
