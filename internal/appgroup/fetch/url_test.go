package fetch

import (
	"strings"
	"testing"
)

func checkError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET")) {
		t.Errorf("%s: got error %v, want %q", input, err, want)
	}
}

func TestValidateURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.invalid":                 "",
		"http://example.invalid:8080/a/?sig=1":    "",
		"https://example.invalid/group%2Fproject": "",
		"oci://example.invalid":                   "",
		"oci://example.invalid:5000/a/b/":         "",
		"":                                        "must have the form",
		"example.invalid/charts":                  "must have the form",
		"file:///charts":                          "must have the form",
		"https://user:SECRET%@example.invalid":    "must have the form",
		"https://user:SECRET@example.invalid":     "authSecretRef",
		"https://user:1/SECRET@example.invalid":   "authSecretRef",
		"oci://SECRET@example.invalid":            "authSecretRef",
		"https://example.invalid#SECRET":          "fragment",
		"https://example.invalid/a/../b":          `".."`,
		"oci://example.invalid/web:1.0.0":         "chart.version",
		"oci://example.invalid/a?SECRET":          "only a host",
	} {
		checkError(t, url, ValidateURL(url), want)
	}
}

func TestValidateVersion(t *testing.T) {
	const http, oci = "https://example.invalid", "oci://example.invalid"
	pin := "@sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct{ url, version, want string }{
		{http, "", ""},
		{http, "v1", ""},
		{http, ">=1.2 <2", ""},
		{oci, pin, ""},
		{oci, "1.2.3+b" + pin, ""},
		{oci, "latest", "semantic version"},
		{http, "1.2.3" + pin, "oci://"},
		{oci, "^1" + pin, "exact version"},
		{oci, "1.2.3@sha256:abc", "64"},
		{oci, "1.2.3@", "64"},
	} {
		checkError(t, c.url+" "+c.version, ValidateVersion(c.url, c.version), c.want)
	}
}

func TestAllowed(t *testing.T) {
	repositories := []string{"https://example.invalid/team/", "oci://registry.example.invalid", "nonsense"}
	for url, want := range map[string]bool{
		"https://example.invalid/team":                 true,
		"https://EXAMPLE.invalid:443/team/a/":          true,
		"oci://registry.example.invalid/a":             true,
		"https://example.invalid":                      false,
		"https://example.invalid/teams":                false,
		"https://example.invalid/team%2Fa":             false,
		"http://example.invalid/team":                  false,
		"oci://example.invalid/team":                   false,
		"https://example.invalid:8443/team":            false,
		"oci://registry.example.invalid.other.invalid": false,
		"oci://registry.example.invalid@other.invalid": false,
		"https://example.invalid/team/../b":            false,
		"https://example.invalid/team/%2e%2E/b":        false,
		"https://example.invalid/team/..%2Fb":          false,
		"https://example.invalid/team/%252e%252e/b":    false,
		"https://example.invalid/team/..;/b":           false,
		`https://example.invalid/team/..\b`:            false,
		"nonsense":                                     false,
	} {
		if got := Allowed(repositories, url); got != want {
			t.Errorf("%s: got %t", url, got)
		}
	}
	if !Allowed(nil, "https://example.invalid") {
		t.Error("an empty list must allow anything")
	}
}
