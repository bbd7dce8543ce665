package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
)

// versionsShown is how many of the newest versions an error offers.
const versionsShown = 5

// A selector is a parsed chart.version. It has either a constraint or a pin.
type selector struct {
	// text is the version or range, without the pin.
	text       string
	constraint *semver.Constraints
	// pin is a manifest's digest.
	pin digest.Digest
}

// ValidateVersion says what is wrong with the version of a chart from url.
func ValidateVersion(url, version string) error {
	_, err := parseVersion(version, strings.HasPrefix(strings.ToLower(url), "oci://"))
	return err
}

func parseVersion(version string, inRegistry bool) (selector, error) {
	text, pin, pinned := strings.Cut(version, "@")
	if inRegistry {
		text = versionOfTag(text)
	}
	if !pinned {
		text = cmp.Or(text, "*")
		constraint, err := semver.NewConstraint(text)
		if err != nil {
			return selector{}, errors.New("the version must be a semantic version such as 1.2.3, or a range such as ^1.2")
		}
		return selector{text: text, constraint: constraint}, nil
	}
	switch {
	case !inRegistry:
		return selector{}, errors.New(`only a chart from an oci:// URL can be pinned to a digest; remove "@" and what follows`)
	case !isSHA256(digest.Digest(pin)):
		return selector{}, errors.New(`"@" must be followed by "sha256:" and 64 lower-case hexadecimal digits`)
	case text != "" && !isFullVersion(text):
		return selector{}, errors.New(`"@" must come first or follow an exact version such as 1.2.3`)
	}
	return selector{text: text, pin: digest.Digest(pin)}, nil
}

// choose returns the version that is spelled as asked, or else the newest in range.
func (s selector) choose(versions []string) (string, error) {
	if slices.Contains(versions, s.text) {
		return s.text, nil
	}
	var shown []string
	for _, version := range newestFirst(versions) {
		if s.constraint.Check(version) {
			return version.Original(), nil
		}
		if len(shown) < versionsShown {
			shown = append(shown, version.Original())
		}
	}
	if len(shown) == 0 {
		return "", errors.New("the chart has no semantic versions; publish one")
	}
	return "", fmt.Errorf("no version matches %q; set chart.version to one that exists, such as %s", s.text, strings.Join(shown, ", "))
}

// newestFirst drops what is no version.
func newestFirst(versions []string) []*semver.Version {
	var parsed []*semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, version)
		}
	}
	// Builds of one version rank equal, but the choice must not depend on the server's order.
	slices.SortFunc(parsed, func(a, b *semver.Version) int {
		return cmp.Or(b.Compare(a), strings.Compare(b.Original(), a.Original()))
	})
	return parsed
}

// isFullVersion reports whether text has all three numbers, and so is no range.
func isFullVersion(text string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	return err == nil
}

// A tag cannot hold a plus sign, so Helm writes an underscore.
func tagOfVersion(version string) string { return strings.ReplaceAll(version, "+", "_") }
func versionOfTag(tag string) string     { return strings.ReplaceAll(tag, "_", "+") }
