package manager

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"coppice.dev/coppice/internal/manager/configfile"
)

func TestKeysWithNoEffectAreNamed(t *testing.T) {
	const builtIn = "{authorizer: {enabled: true}, applicationGroups: {enabled: true}, controllers: {podGang: {concurrentSyncs: 1}}}"
	for _, c := range []struct {
		config      string
		katalogOnly bool
		want        string
	}{
		{"logLevel: info", false, ""},
		{"logLevel: info", true, ""},
		{builtIn, false, ""},
		{builtIn, true, "applicationGroups.enabled authorizer.enabled controllers"},
		{"scheduler: {profiles: [{name: a, config: {b: c}}]}", false, "scheduler.profiles[].config"},
		{"server: {webhooks: {serverCertDir: /tls}}", false, "server.webhooks.serverCertDir"},
		{"server: {webhooks: {serverCertDir: /tls}}", true, "server.webhooks"},
		{"server: {webhooks: {serverCertDir: /tls, certProvisionMode: manual}}", true, ""},
		{"server: {webhooks: {secretName: tls, certProvisionMode: manual}}", false, "server.webhooks.secretName"},
	} {
		config, err := configfile.Parse([]byte(c.config))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(slices.Sorted(maps.Keys(idleKeys(config, c.katalogOnly))), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
