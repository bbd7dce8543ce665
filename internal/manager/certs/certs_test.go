package certs

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var (
	hosts = []string{"coppice-webhooks.coppice-system.svc", "127.0.0.1"}
	start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func mustRenew(t *testing.T, data map[string][]byte, hosts []string, now time.Time) map[string][]byte {
	t.Helper()
	renewed, err := Renew(data, hosts, now)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Serving(renewed, hosts, now); err != nil {
		t.Fatalf("at %s: %v", now, err)
	}
	if again, err := Renew(renewed, hosts, now); err != nil || !maps.EqualFunc(renewed, again, bytes.Equal) {
		t.Fatalf("at %s, renewing twice made a difference (%v)", now, err)
	}
	return renewed
}

// The API server and each replica learn of a renewal at moments of their own.
func TestEitherSideMayLagBehindARenewal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	data, authorities := mustRenew(t, nil, hosts, start), map[string]bool{}
	for now := start; now.Year() < 2060; now = now.Add(time.Duration(random.Int64N(int64(60 * 24 * time.Hour)))) {
		renewed := mustRenew(t, data, hosts, now)
		for _, pair := range [][2]map[string][]byte{{data, renewed}, {renewed, data}} {
			mixed := maps.Clone(pair[0])
			mixed[BundleKey] = pair[1][BundleKey]
			if _, err := Serving(mixed, hosts, now); err != nil {
				t.Fatalf("at %s: %v", now, err)
			}
		}
		data, authorities[string(renewed[authorityKey])] = renewed, true
	}
	if n := bytes.Count(data[BundleKey], []byte("BEGIN")); len(authorities) != 5 || n > 2 {
		t.Errorf("30 years took %d authorities, and %d are still trusted", len(authorities), n)
	}
}

func TestRenewMendsWhatIsDamaged(t *testing.T) {
	good := mustRenew(t, nil, hosts, start)
	for key, keepsAuthority := range map[string]bool{corev1.TLSCertKey: true, corev1.TLSPrivateKeyKey: true, BundleKey: false, authorityKey: false} {
		damaged := maps.Clone(good)
		damaged[key] = []byte("rubbish")
		if kept := bytes.Equal(mustRenew(t, damaged, hosts, start)[BundleKey], good[BundleKey]); kept != keepsAuthority {
			t.Errorf("with a damaged %s, keeping the bundle is %t", key, kept)
		}
	}
	mustRenew(t, good, []string{"elsewhere.example"}, start)
	mustRenew(t, good, hosts, start.AddDate(20, 0, 0))
}
