// Command workload is what the containers of the node test run. With no
// argument it only waits, and so serves as the pods' pause container too.
//
// With a port, it prints its GROVE_* variables and the time of its start. It then
// fails GET /ready until it is sent POST /ready, and prints the time of that too.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if len(os.Args) > 1 {
		go serve(os.Args[1])
	}
	<-ctx.Done()
}

func serve(port string) {
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "GROVE_") {
			fmt.Println(variable)
		}
	}
	stamp("started")

	var ready atomic.Bool
	http.HandleFunc("POST /ready", func(http.ResponseWriter, *http.Request) {
		stamp("ready")
		ready.Store(true)
	})
	http.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	log.Fatal(http.ListenAndServe(":"+port, nil))
}

func stamp(event string) {
	fmt.Printf("%s=%s\n", event, time.Now().Format(time.RFC3339Nano))
}
