package certs

import (
	"crypto/tls"
	"crypto/x509"
)

// Peer is how one replica verifies another, which it calls by a pod's address that no certificate
// names. The other has to show the same certificate, or one of the authorities' for the same host.
func Peer(own *x509.Certificate, authorities []byte) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(own)
	config.RootCAs.AppendCertsFromPEM(authorities)
	if len(own.DNSNames) > 0 {
		config.ServerName = own.DNSNames[0]
	} else if len(own.IPAddresses) > 0 {
		config.ServerName = own.IPAddresses[0].String()
	}
	return config
}
