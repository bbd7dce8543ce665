package certs

import (
	"crypto/x509"
	"testing"
	"time"
)

func TestPeerTrustsOnlyOtherReplicas(t *testing.T) {
	now := time.Now()
	renew := func(data map[string][]byte, hosts ...string) (map[string][]byte, *x509.Certificate) {
		data, err := Renew(data, hosts, now)
		if err != nil {
			t.Fatal(err)
		}
		serving, err := Serving(data, hosts, now)
		if err != nil {
			t.Fatal(err)
		}
		return data, serving.Leaf
	}
	for _, host := range []string{"ours.invalid", "127.0.0.1"} {
		secret, own := renew(nil, host)
		_, renewed := renew(secret, host, "more.invalid")
		_, neighbour := renew(secret, "theirs.invalid")
		_, stranger := renew(nil, host)
		for name, c := range map[string]struct {
			shown       *x509.Certificate
			authorities []byte
			trusted     bool
		}{
			"the same certificate":           {own, nil, true},
			"a renewed one":                  {renewed, secret[BundleKey], true},
			"a renewed one, with no bundle":  {renewed, nil, false},
			"another host of that authority": {neighbour, secret[BundleKey], false},
			"another authority":              {stranger, secret[BundleKey], false},
		} {
			config := Peer(own, c.authorities)
			if _, err := c.shown.Verify(x509.VerifyOptions{Roots: config.RootCAs, DNSName: config.ServerName}); (err == nil) != c.trusted {
				t.Errorf("%s, for %s: got %v, want trust to be %t", name, host, err, c.trusted)
			}
		}
	}
}
