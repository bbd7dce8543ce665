package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/internal/sandbox/statedir"
)

// etcd and its clients show each other one certificate, and trust no other.
const (
	etcdCertFile = "etcd.crt"
	etcdKeyFile  = "etcd.key"
)

func (s *Sandbox) etcd(prober *http.Client) process.Spec {
	clients, probes, peers := s.url("https", Etcd), s.url("https", etcdProbes), s.url("https", etcdPeer)
	return process.Spec{
		Name: Etcd, Path: s.executable, Env: lazyGC, ReadyURL: probes + "/readyz", Prober: prober,
		Args: slices.Concat([]string{
			Etcd,
			"--data-dir=" + s.Dir.Path("etcd"),
			"--listen-client-urls=" + clients,
			"--advertise-client-urls=" + clients,
			// On a TLS port that it shares with HTTP, gRPC lets large reads starve watches.
			"--listen-client-http-urls=" + probes,
			"--listen-peer-urls=" + peers,
			"--initial-advertise-peer-urls=" + peers,
			"--initial-cluster=default=" + peers,
			"--enable-grpc-gateway=false",
			"--log-level=warn",
			// A lone member has nobody to wait for in its election.
			"--heartbeat-interval=50",
			"--election-timeout=250",
			// The data survives a killed process, though not a power cut.
			"--unsafe-no-fsync",
		}, s.mutualTLSFlags("--"), s.mutualTLSFlags("--peer-")),
	}
}

func (s *Sandbox) mutualTLSFlags(prefix string) []string {
	return []string{
		prefix + "client-cert-auth",
		prefix + "trusted-ca-file=" + s.secret(etcdCertFile),
		prefix + "cert-file=" + s.secret(etcdCertFile),
		prefix + "key-file=" + s.secret(etcdKeyFile),
	}
}

// etcdProber makes etcd's certificate if the directory lacks it, and a client that shows it.
func (s *Sandbox) etcdProber() (*http.Client, error) {
	if _, err := s.loadOrMake(etcdCertFile, s.makeEtcdCertificate); err != nil {
		return nil, err
	}
	return rest.HTTPClientFor(&rest.Config{Timeout: probeTimeout, TLSClientConfig: rest.TLSClientConfig{
		CAFile: s.secret(etcdCertFile), CertFile: s.secret(etcdCertFile), KeyFile: s.secret(etcdKeyFile),
	}})
}

// makeEtcdCertificate writes the key, and returns the certificate.
func (s *Sandbox) makeEtcdCertificate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: Etcd},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(credentialLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), statedir.WriteFile(s.secret(etcdKeyFile), keyPEM)
}
