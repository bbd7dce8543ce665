package registrar

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"

	"coppice.dev/coppice/internal/kube/typedcache"
	"coppice.dev/coppice/internal/manager/certs"
)

// A Source supplies the current certificate while it runs.
type Source interface {
	Start(context.Context) error
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// Authorities is the trust bundle that comes with the certificate, as PEM. There may be none.
	Authorities() []byte
}

type fileSource struct {
	*certwatcher.CertWatcher
	dir string
}

// NewFileSource follows the certificate in a directory, where it has to be already.
func NewFileSource(dir string) (Source, error) {
	watcher, err := certwatcher.New(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("server.webhooks.serverCertDir: %w: put %s and %s there, or use certProvisionMode auto", err, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	}
	return fileSource{watcher, dir}, nil
}

func (s fileSource) Authorities() []byte {
	bundle, _ := os.ReadFile(filepath.Join(s.dir, certs.BundleKey)) // The file is optional.
	return bundle
}

// secretSource reads the Secret itself. A mounted copy would lag by up to a minute, and
// could not be mounted before it is made.
type secretSource struct {
	typedcache.View[*corev1.Secret]
	name cache.ObjectName
	// current outlives a Secret that is deleted or damaged, until it is replaced.
	current atomic.Pointer[tls.Certificate]
}

func newSecretSource(kube kubernetes.Interface, namespace, name string) (*secretSource, error) {
	s := &secretSource{name: cache.NewObjectName(namespace, name)}
	s.Informer = coreinformers.NewFilteredSecretInformer(kube, namespace, 0, nil, named(name))
	_, err := s.Watch(func(_, secret *corev1.Secret) {
		if secret == nil {
			return
		}
		if serving, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]); err == nil {
			s.current.Store(&serving)
		}
	})
	return s, err
}

func (s *secretSource) stored() *corev1.Secret { return s.ByKey(s.name.String()) }

func (s *secretSource) Start(ctx context.Context) error {
	go s.Informer.RunWithContext(ctx)
	<-ctx.Done()
	return nil
}

func (s *secretSource) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := s.current.Load(); serving != nil {
		return serving, nil
	}
	return nil, fmt.Errorf("there is no certificate in Secret %s yet: the leader makes it, if the roles named coppice-webhooks are installed", s.name)
}

func (s *secretSource) Authorities() []byte {
	if secret := s.stored(); secret != nil {
		return secret.Data[certs.BundleKey]
	}
	return nil
}
