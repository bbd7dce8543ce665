package manager

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/katalog/routes"
	"coppice.dev/coppice/internal/manager/certs"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

const (
	passedOn = "Coppice-Passed-On"
	// dialTimeout includes the TLS handshake. After it, a standby answers for itself.
	dialTimeout = 2 * time.Second
)

// ownAddresses is where other pods reach this one, as PLAIN,TLS. Either is empty if it is not known.
func ownAddresses(server configv1.ServerConfiguration) string {
	return strings.TrimSuffix(ownAddress(server.HealthProbes)+","+ownAddress(server.Webhooks.Server), ",")
}

func ownAddress(server configv1.Server) string {
	for _, candidate := range []string{server.BindAddress, os.Getenv("POD_IP")} {
		if ip := net.ParseIP(candidate); ip != nil && !ip.IsUnspecified() {
			return net.JoinHostPort(candidate, strconv.Itoa(server.Port))
		}
	}
	return ""
}

// passTo picks among the leader's addresses, or returns nil if the request is to be answered here.
// What came over TLS goes on over TLS, and a token goes on in no other way.
func passTo(addresses string, request *http.Request) *url.URL {
	plain, secure, _ := strings.Cut(addresses, ",")
	switch {
	case request.Header.Get(passedOn) != "":
		return nil
	case request.TLS != nil && secure != "":
		return &url.URL{Scheme: "https", Host: secure}
	case request.TLS == nil && plain != "" && routes.BearerToken(request) == "":
		return &url.URL{Scheme: "http", Host: plain}
	}
	return nil
}

// viaLeader has a standby pass requests on: a Service picks any replica, and only the leader's operators run.
func (p *process) viaLeader(own http.Handler) http.Handler {
	dialer := &net.Dialer{Timeout: dialTimeout}
	transport := &http.Transport{
		IdleConnTimeout: time.Minute,
		DialContext:     dialer.DialContext,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			serving, err := p.certificate.GetCertificate(nil)
			if err != nil {
				return nil, err
			}
			verifying := tls.Dialer{NetDialer: dialer, Config: certs.Peer(serving.Leaf, p.certificate.Authorities())}
			return verifying.DialContext(ctx, network, address)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		leader := passTo(p.election.leaderAddress(), request)
		if leader == nil {
			own.ServeHTTP(w, request)
			return
		}
		(&httputil.ReverseProxy{
			Transport: transport, ErrorLog: klog.NewStandardLogger("INFO"),
			Rewrite: func(proxied *httputil.ProxyRequest) {
				proxied.SetURL(leader)
				proxied.Out.Header.Set(passedOn, "true")
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				klog.FromContext(request.Context()).Info("Answering in the leader's place", "leader", leader.String(), "reason", err.Error())
				own.ServeHTTP(w, request)
			},
		}).ServeHTTP(w, request)
	})
}
