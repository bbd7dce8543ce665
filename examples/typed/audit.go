package main

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"coppice.dev/coppice/pkg/katalog"
)

var audits = schema.GroupVersionResource{Group: "typed.example.invalid", Version: "v1", Resource: "audits"}

// Audit lists the Licences in its namespace that hold a seat.
type Audit struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            AuditStatus `json:"status"`
}

// AuditStatus is written by the reconciler itself, as a constructor gets no help with status.
type AuditStatus struct {
	Holders []string `json:"holders"`
}

func newAuditor(tools katalog.Tools) (katalog.Reconciler, error) {
	client, err := coordination.NewForConfig(tools.Config)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, key string) error {
		audit, err := katalog.Get[Audit](tools.Informer, key)
		if audit == nil {
			return err
		}
		seats, err := client.Leases(audit.Namespace).List(ctx, metav1.ListOptions{LabelSelector: seatLabel})
		if err != nil {
			return err
		}
		var status AuditStatus
		for _, seat := range seats.Items {
			status.Holders = append(status.Holders, holder(&seat))
		}
		if slices.Equal(status.Holders, audit.Status.Holders) {
			return nil
		}

		patch, err := json.Marshal(map[string]AuditStatus{"status": status})
		if err != nil {
			return err
		}
		saved, err := tools.Client.Resource(audits).Namespace(audit.Namespace).Patch(ctx, audit.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		if err != nil {
			return err
		}
		tools.Recorder.Eventf(saved, corev1.EventTypeNormal, "Audited", "Seats in use: %d", len(status.Holders))
		return nil
	}, nil
}
