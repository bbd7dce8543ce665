package proxy

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// When limits a fault to the requests that match.
func When(match func(*http.Request) bool, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if match(r) {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// Fail answers 500, and passes nothing on.
func Fail(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
}

// Forbid answers 403, as an API server does that has just started and has yet to read the roles.
func Forbid(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	refuse(w, http.StatusForbidden, metav1.StatusReasonForbidden)
}

// Drop hangs up, and passes nothing on. Unlike a 500, kube-scheduler does not retry this by itself.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { hangUp() }

// Throttle answers 429, as the API server's flow control does.
func Throttle(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Retry-After", "1")
	refuse(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
}

// LoseReply lets a request take effect, and hangs up.
func LoseReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	hangUp()
}

// TimeOut lets a request take effect, and answers 504.
func TimeOut(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	refuse(w, http.StatusGatewayTimeout, metav1.StatusReasonTimeout)
}

// Delay holds each request for the time that pause returns. It drops one whose client has left by then.
func Delay(pause func() time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-time.After(pause()):
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Then calls do once a request has taken effect.
func Then(do func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		do()
	}
}

func refuse(w http.ResponseWriter, code int, reason metav1.StatusReason) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(metav1.Status{ // The client may have left.
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "injected fault",
	})
}
