package controlcenter

import (
	"crypto/subtle"
	"net/http"
	"net/url"
)

// With Trusted Types required and no policy allowed, the browser refuses innerHTML and its like.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// sameOrigin keeps other sites out.
func sameOrigin(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")

		switch origin := r.Header.Get("Origin"); {
		case !isLoopbackName(r.Host):
			http.Error(w, "The Control Center answers only as 127.0.0.1, [::1] or localhost.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "The Control Center answers only its own page.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// isLoopbackName takes any port, which a tunnel may have changed.
func isLoopbackName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == loopback || name == "::1" || name == "localhost"
}

// withSecret keeps the machine's other users out.
func withSecret(secret string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+secret)) != 1 {
			http.Error(w, "Open the whole address that was printed, with its secret.", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}
