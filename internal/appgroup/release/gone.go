package release

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
)

// looks paces the wait for an object to go. Most do at once.
var looks = wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Cap: time.Second, Steps: math.MaxInt}

// GetWaiterWithOptions replaces Helm's wait for deletions. That takes an object which it has yet
// to hear of for gone, and so ends early: with success, or with an error if it hears just then.
func (o *objects) GetWaiterWithOptions(strategy kube.WaitStrategy, options ...kube.WaitOption) (kube.Waiter, error) {
	waiter, err := o.Client.GetWaiterWithOptions(strategy, options...)
	if err != nil || strategy != kube.StatusWatcherStrategy {
		return waiter, err
	}
	return lookingWaiter{waiter, o.awaitGone}, nil
}

type lookingWaiter struct {
	kube.Waiter
	awaitGone func(kube.ResourceList, time.Duration) error
}

func (w lookingWaiter) WaitForDelete(list kube.ResourceList, timeout time.Duration) error {
	return w.awaitGone(list, timeout)
}

// awaitGone returns once objects that have been deleted are gone, or have made way for new ones.
func awaitGone(ctx context.Context, list kube.ResourceList, timeout time.Duration) error {
	if timeout == 0 {
		timeout = kube.DefaultStatusWatcherTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, info := range list {
		var lingers error
		if err := looks.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
			lingers = checkGone(info)
			return lingers == nil, nil
		}); err != nil {
			return errors.Join(lingers, err)
		}
	}
	return nil
}

func checkGone(info *resource.Info) error {
	live, err := metadataOf(info)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil || live.GetDeletionTimestamp() == nil {
		return err
	}
	return fmt.Errorf("%s still exists, with the finalizers %v", info.ObjectName(), live.GetFinalizers())
}
