package fetch

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"oras.land/oras-go/v2/registry"
)

// A location is the valid URL of a repository or a registry.
type location struct{ url *url.URL }

// ValidateURL says what is wrong with a repository's URL. It never quotes it,
// since it might hold a password.
func ValidateURL(url string) error {
	_, err := parseURL(url)
	return err
}

// Allowed reports whether url lies under one of the repositories, or there are none.
func Allowed(repositories []string, url string) bool {
	if len(repositories) == 0 {
		return true
	}
	wanted, err := parseURL(url)
	return err == nil && slices.ContainsFunc(repositories, func(repository string) bool {
		prefix, err := parseURL(repository)
		return err == nil && prefix.contains(wanted)
	})
}

func parseURL(raw string) (location, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || !slices.Contains([]string{"https", "http", "oci"}, u.Scheme):
		return location{}, errors.New("the URL must have the form https://host/path, http://host/path or oci://host/path")
	// A slash in a password makes the rest of it parse as the path.
	case u.User != nil || u.Port() != "" && strings.Contains(u.Path, "@"):
		return location{}, errors.New("the URL must not hold credentials; put them in a Secret, and name it in authSecretRef")
	case u.Fragment != "":
		return location{}, errors.New(`the URL must not have a fragment; remove "#" and what follows`)
	// A percent sign is left over from encoding twice, which can hide dots.
	case hasDotSegment(u.Path) || strings.Contains(u.Path, "%"):
		return location{}, errors.New(`the URL's path must not hold ".", ".." or "%25"; write the path that it stands for`)
	}
	l := location{u}
	if l.isRegistry() && (u.RawQuery != "" || l.reference("chart").Validate() != nil) {
		return location{}, errors.New("an oci:// URL takes only a host and a lower-case path; put the rest in chart.name and chart.version")
	}
	return l, nil
}

// hasDotSegment also splits where only some servers do.
func hasDotSegment(path string) bool {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	return slices.Contains(segments, ".") || slices.Contains(segments, "..")
}

// String leaves out the query, which may be a signature.
func (l location) String() string { return l.url.Scheme + "://" + l.url.Host + l.path() }

func (l location) path() string { return strings.TrimRight(l.url.EscapedPath(), "/") }

func (l location) isRegistry() bool { return l.url.Scheme == "oci" }

func (l location) contains(other location) bool {
	return originOf(l.url) == originOf(other.url) && strings.HasPrefix(other.path()+"/", l.path()+"/")
}

// reference is where a registry keeps a chart.
func (l location) reference(name string) registry.Reference {
	return registry.Reference{Registry: l.url.Host, Repository: strings.TrimPrefix(l.path()+"/"+name, "/")}
}

// resolve makes a link absolute. As in Helm, a relative one inherits the query.
func (l location) resolve(link *url.URL) *url.URL {
	resolved := l.url.JoinPath("/").ResolveReference(link)
	if link.Host == "" && link.RawQuery == "" {
		resolved.RawQuery = l.url.RawQuery
	}
	return resolved
}

// An origin is a server, spelled so that equal servers compare equal.
type origin struct{ scheme, hostPort string }

func originOf(u *url.URL) origin {
	defaultPort := "443"
	if u.Scheme == "http" {
		defaultPort = "80"
	}
	return origin{u.Scheme, net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort))}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
