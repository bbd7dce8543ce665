// Command unruly is a controller for the tests of typed operators. Its functions print
// each call, and then fail, panic or block as the resource's spec.act says.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/pkg/katalog"
)

type resource struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Act  string `json:"act"`
		Word string `json:"word"`
		Size int    `json:"size"`
	} `json:"spec"`
	Status struct {
		Saw string `json:"saw,omitempty"`
	} `json:"status"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := katalog.Run(ctx, os.Args[1:],
		katalog.WithHooks("Obey", hooks),
		katalog.WithConstructor("NewObedient", newObedient),
		katalog.WithConstructor("NewRefusal", func(katalog.Tools) (katalog.Reconciler, error) { return nil, errors.New("told to refuse") }),
	)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func hooks(katalog.Tools) (katalog.Hooks[resource], error) {
	return katalog.Hooks[resource]{
		OnReconcile: func(ctx context.Context, r *resource) error {
			r.Status.Saw = fmt.Sprint(r.Spec.Word, " ", r.Spec.Size)
			return r.obey(ctx, "OnReconcile")
		},
		OnDelete: func(ctx context.Context, r *resource) error { return r.obey(ctx, "OnDelete") },
		OnNotFound: func(_ context.Context, key string) error {
			fmt.Println("OnNotFound", key)
			return nil
		},
	}, nil
}

func newObedient(tools katalog.Tools) (katalog.Reconciler, error) {
	return func(ctx context.Context, key string) error {
		r, err := katalog.Get[resource](tools.Informer, key)
		if r == nil {
			fmt.Println("Gone", key)
			return err
		}
		return r.obey(ctx, "Reconcile")
	}, nil
}

func (r *resource) obey(ctx context.Context, call string) error {
	dismissed := make(chan os.Signal, 1)
	signal.Notify(dismissed, syscall.SIGUSR1)
	defer signal.Stop(dismissed)

	fmt.Printf("%s %s/%s\n", call, r.Namespace, r.Name)
	switch r.Spec.Act {
	case "fail":
		return errors.New("told to fail")
	case "panic":
		panic("told to panic")
	case "block":
		<-ctx.Done()
	case "linger": // It holds up the end of the process.
		<-dismissed
	}
	return nil
}
