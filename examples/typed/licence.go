package main

import (
	"context"
	"crypto/sha256"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/pkg/katalog"
)

// seatLabel marks the Leases that stand for a key in use.
const seatLabel = "typed.example.invalid/seat"

// Licence has only the fields that the hooks need.
type Licence struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Key string `json:"key"`
	} `json:"spec"`
	Status struct {
		Fingerprint string `json:"fingerprint,omitempty"`
	} `json:"status"`
}

func (l *Licence) fingerprint() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(l.Spec.Key))) }

func (l *Licence) seatName() string { return "licence-" + l.fingerprint() }

// seats keeps a Lease for each key in a namespace. The API server lets only one Licence create it.
type seats struct{ coordination.LeasesGetter }

func licenceHooks(tools katalog.Tools) (katalog.Hooks[Licence], error) {
	client, err := coordination.NewForConfig(tools.Config)
	s := seats{client}
	return katalog.Hooks[Licence]{OnReconcile: s.take, OnDelete: s.release}, err
}

// take looks before it writes, since a hook runs again at each resync.
func (s seats) take(ctx context.Context, licence *Licence) error {
	leases := s.Leases(licence.Namespace)
	seat, err := leases.Get(ctx, licence.seatName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		seat, err = leases.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: licence.seatName(), Labels: map[string]string{seatLabel: ""}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &licence.Name},
		}, metav1.CreateOptions{})
	}
	if err != nil {
		return err
	}
	if holder(seat) != licence.Name {
		return fmt.Errorf("the key is in use by %s", holder(seat))
	}
	licence.Status.Fingerprint = licence.fingerprint()
	return nil
}

func (s seats) release(ctx context.Context, licence *Licence) error {
	leases := s.Leases(licence.Namespace)
	seat, err := leases.Get(ctx, licence.seatName(), metav1.GetOptions{})
	if err == nil && holder(seat) == licence.Name {
		err = leases.Delete(ctx, seat.Name, *metav1.NewPreconditionDeleteOptions(string(seat.UID)))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func holder(seat *coordinationv1.Lease) string { return ptr.Deref(seat.Spec.HolderIdentity, "") }
