package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"coppice.dev/coppice/internal/sandbox/statedir"
)

// Files in the secrets directory. One certificate serves every listener, and
// its file names are those that a webhook server expects.
const (
	secretsDir        = "secrets"
	certFile          = "tls.crt"
	keyFile           = "tls.key"
	caFile            = "ca.crt"
	serviceAccountKey = "service-account.key"
	tokensFile        = "tokens.csv"
)

// credentialLifetime outlasts any sandbox, so nothing has to be rotated.
const credentialLifetime = 10 * 365 * 24 * time.Hour

func (s *Sandbox) secret(name string) string { return s.Dir.Path(secretsDir, name) }

// connect makes the credentials and the sandbox's own clients.
func (s *Sandbox) connect(context.Context) error {
	ca, err := s.loadOrMake(caFile, s.makeCertificate)
	if err != nil {
		return err
	}
	if _, err := s.loadOrMake(serviceAccountKey, keyutil.MakeEllipticPrivateKeyPEM); err != nil {
		return err
	}
	admin, err := s.loadOrMake("admin.token", func() ([]byte, error) { return []byte(rand.Text()), nil })
	if err != nil {
		return err
	}
	s.Config = &rest.Config{
		Host:            s.url("https", APIServer),
		BearerToken:     string(admin),
		TLSClientConfig: rest.TLSClientConfig{CAData: ca},
		QPS:             -1,
	}
	if err := s.writeStaticTokens(); err != nil {
		return err
	}

	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	if err != nil {
		return err
	}
	s.prober = &http.Client{Transport: transport, Timeout: probeTimeout}
	protobuf := rest.CopyConfig(s.Config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	s.client, err = kubernetes.NewForConfig(protobuf)
	return err
}

func (s *Sandbox) loadOrMake(name string, generate func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(s.secret(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = generate(); err != nil {
		return nil, fmt.Errorf("making %s: %w", name, err)
	}
	return data, statedir.WriteFile(s.secret(name), data)
}

// makeCertificate writes the serving certificate and returns the CA that signed it.
func (s *Sandbox) makeCertificate() ([]byte, error) {
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{
		Host: loopback, AlternateDNS: []string{"localhost"}, MaxAge: credentialLifetime,
	})
	if err != nil {
		return nil, err
	}
	certs, err := cert.ParseCertsPEM(chain)
	if err != nil {
		return nil, err
	}
	// The chain ends with its CA. A trust bundle may hold nothing else.
	ca, err := cert.EncodeCertificates(certs[len(certs)-1])
	return ca, errors.Join(err, statedir.WriteFile(s.secret(certFile), chain), statedir.WriteFile(s.secret(keyFile), key))
}

// writeStaticTokens names the users that exist before the API server does.
func (s *Sandbox) writeStaticTokens() error {
	manager, scheduler := rand.Text(), rand.Text()
	tokens := fmt.Appendf(nil, "%s,admin,admin,%s\n", s.Config.BearerToken, user.SystemPrivilegedGroup)
	// One identity for all its controllers starts much faster than a ServiceAccount for each.
	tokens = fmt.Appendf(tokens, "%s,%s,manager,%s\n", manager, user.KubeControllerManager, user.SystemPrivilegedGroup)
	tokens = fmt.Appendf(tokens, "%s,%s,scheduler\n", scheduler, user.KubeScheduler)
	return errors.Join(
		statedir.WriteFile(s.secret(tokensFile), tokens),
		s.writeKubeconfig(s.Dir.KubeconfigOf(ControllerManager), manager),
		s.writeKubeconfig(s.Dir.KubeconfigOf(DefaultScheduler), scheduler))
}

func (s *Sandbox) writeKubeconfig(path, token string) error {
	const name = "coppice-sandbox"
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.Config.Host, CertificateAuthorityData: s.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	return statedir.WriteFile(path, data)
}
