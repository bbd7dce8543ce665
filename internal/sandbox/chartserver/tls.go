package chartserver

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"coppice.dev/coppice/internal/manager/certs"
)

// secure wraps the listener in TLS, and adds what clients need to the Secret.
func (s *Server) secure(listener net.Listener, clientCert bool) (net.Listener, error) {
	ca, err := issue(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "chartserver-ca"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	if err != nil {
		return nil, err
	}
	if s.secret["ca.crt"], err = cert.EncodeCertificates(ca.Leaf); err != nil {
		return nil, err
	}
	serving, err := issue(ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "chartserver"},
		IPAddresses: []net.IP{listener.Addr().(*net.TCPAddr).IP}, DNSNames: []string{"localhost"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{*serving}}
	if clientCert {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(ca.Leaf)
		if err := s.issueClientCert(ca); err != nil {
			return nil, err
		}
	}
	return tls.NewListener(listener, config), nil
}

func (s *Server) issueClientCert(ca *tls.Certificate) error {
	client, err := issue(ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "chartserver-client"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return err
	}
	if s.secret["tls.crt"], err = cert.EncodeCertificates(client.Leaf); err != nil {
		return err
	}
	s.secret["tls.key"], err = keyutil.MarshalPrivateKeyToPEM(client.PrivateKey)
	return err
}

// issue makes a key and a certificate for it that lasts a year, which is self-signed if ca is nil.
func issue(ca *tls.Certificate, template *x509.Certificate) (*tls.Certificate, error) {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	issued, err := certs.Issue(template, ca)
	return &issued, err
}
