package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Keys of the Secret, beside tls.crt and tls.key.
const (
	// BundleKey holds the authorities to trust, the newest first.
	BundleKey = "ca.crt"
	// authorityKey holds the private key of the newest.
	authorityKey = "ca.key"
)

const (
	servingLifetime   = 365 * 24 * time.Hour
	authorityLifetime = 10 * servingLifetime
	// backdating allows for clocks that are behind.
	backdating = time.Hour
	// spreading is how long a new authority is trusted before it signs.
	spreading = time.Hour
)

// Renew returns what a Secret that holds data should hold, so as to serve hosts.
// That equals data unless something in it is missing, damaged or ageing.
func Renew(data map[string][]byte, hosts []string, now time.Time) (map[string][]byte, error) {
	renewed := map[string][]byte{}
	maps.Copy(renewed, data)
	trusted, _ := certutil.ParseCertsPEM(data[BundleKey]) // A damaged bundle is replaced.
	trusted = slices.DeleteFunc(trusted, func(ca *x509.Certificate) bool { return now.After(ca.NotAfter) })

	authority, err := tls.X509KeyPair(data[BundleKey], data[authorityKey])
	if err != nil || !authority.Leaf.IsCA || ageing(authority.Leaf, now) {
		if authority, err = Issue(authorityTemplate(now), nil); err != nil {
			return nil, err
		}
		trusted = slices.Insert(trusted, 0, authority.Leaf)
		if renewed[authorityKey], err = keyutil.MarshalPrivateKeyToPEM(authority.PrivateKey); err != nil {
			return nil, err
		}
	}
	if renewed[BundleKey], err = certutil.EncodeCertificates(trusted...); err != nil {
		return nil, err
	}

	spread := now.After(authority.Leaf.NotBefore.Add(backdating + spreading))
	if serving, err := Serving(renewed, hosts, now); err == nil && (!ageing(serving.Leaf, now) || !spread) {
		return renewed, nil
	}
	serving, err := Issue(servingTemplate(hosts, now), &authority)
	if err != nil {
		return nil, err
	}
	var certErr, keyErr error
	renewed[corev1.TLSCertKey], certErr = certutil.EncodeCertificates(serving.Leaf)
	renewed[corev1.TLSPrivateKeyKey], keyErr = keyutil.MarshalPrivateKeyToPEM(serving.PrivateKey)
	return renewed, errors.Join(certErr, keyErr)
}

// Serving returns the certificate in a Secret's data, if a client that trusts the
// bundle beside it would accept it for each of hosts.
func Serving(data map[string][]byte, hosts []string, now time.Time) (*tls.Certificate, error) {
	serving, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(data[BundleKey])
	_, err = serving.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now})
	for _, host := range hosts {
		err = errors.Join(err, serving.Leaf.VerifyHostname(host))
	}
	if err != nil {
		return nil, err
	}
	return &serving, nil
}

// ageing reports whether a certificate is in the last third of its life.
func ageing(cert *x509.Certificate, now time.Time) bool {
	return cert.NotAfter.Sub(now) < cert.NotAfter.Sub(cert.NotBefore)/3
}

func authorityTemplate(now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: "coppice-webhooks-ca " + now.UTC().Format(time.RFC3339)},
		NotBefore:             now.Add(-backdating),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
}

func servingTemplate(hosts []string, now time.Time) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "coppice-webhooks"},
		NotBefore:   now.Add(-backdating),
		NotAfter:    now.Add(servingLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// Issue makes a key and its certificate, which with no authority signs itself.
func Issue(template *x509.Certificate, authority *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	parent, signer := template, crypto.PrivateKey(key)
	if authority != nil {
		parent, signer = authority.Leaf, authority.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
