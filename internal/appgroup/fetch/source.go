package fetch

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// A source is a repository together with the credentials for it.
type source struct {
	location           location
	scope              scope
	username, password string
	// certificate is empty if the Secret has none.
	certificate tls.Certificate
	// roots is nil for those of the system.
	roots *x509.CertPool
}

// A scope is the hash of a source. Nothing is shared between scopes.
type scope [sha256.Size]byte

func newSource(location location, secret map[string][]byte) (source, error) {
	username, password := secret["username"], secret["password"]
	cert, key, ca := secret["tls.crt"], secret["tls.key"], secret["ca.crt"]
	s := source{
		location: location, username: string(username), password: string(password),
		scope: sha256.Sum256(fmt.Appendf(nil, "%q %q %q", location, location.url.RawQuery, [][]byte{username, password, cert, key, ca})),
	}
	if len(secret) > 0 && len(username)+len(password)+len(cert)+len(key)+len(ca) == 0 {
		return source{}, errors.New("the Secret in authSecretRef needs username and password, tls.crt and tls.key, or ca.crt")
	}
	if (s.username == "") != (s.password == "") {
		return source{}, errors.New("the Secret in authSecretRef needs both username and password, or neither")
	}
	var err error
	if len(cert)+len(key) > 0 {
		if s.certificate, err = tls.X509KeyPair(cert, key); err != nil {
			return source{}, errors.New("tls.crt and tls.key in authSecretRef must be a PEM certificate and its key")
		}
	}
	if len(ca) > 0 {
		// The system's roots stay, since a private repository may redirect to public storage.
		if s.roots, err = x509.SystemCertPool(); err != nil {
			s.roots = x509.NewCertPool()
		}
		if !s.roots.AppendCertsFromPEM(ca) {
			return source{}, errors.New("ca.crt in authSecretRef must hold a PEM certificate")
		}
	}
	return s, nil
}
