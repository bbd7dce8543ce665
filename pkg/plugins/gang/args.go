package gang

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/json"
)

// Args is the plugin's pluginConfig. The profiles share one queue, so they
// cannot have different ones.
type Args struct {
	// ClaimAfter is how long a gang is overtaken before it claims nodes.
	ClaimAfter metav1.Duration `json:"claimAfter"`
	// HoldLostSlotFor is how long a lost member's room is kept for its replacement.
	HoldLostSlotFor metav1.Duration `json:"holdLostSlotFor"`
	// ReleasePartialAfter is how long a gang that never ran may stay partly bound.
	ReleasePartialAfter metav1.Duration `json:"releasePartialAfter"`
}

var defaultArgs = Args{
	ClaimAfter:          metav1.Duration{Duration: 30 * time.Second},
	HoldLostSlotFor:     metav1.Duration{Duration: 20 * time.Second},
	ReleasePartialAfter: metav1.Duration{Duration: 30 * time.Second},
}

func decodeArgs(raw *runtime.Unknown) (Args, error) {
	const usage = "the keys are claimAfter, holdLostSlotFor and releasePartialAfter, each a duration above zero such as 30s"
	args := defaultArgs
	strict, err := json.UnmarshalStrict(raw.Raw, &args)
	if err == nil && len(strict) > 0 {
		err = strict[0]
	}
	if err != nil {
		return args, fmt.Errorf("args: %w; %s", err, usage)
	}
	if min(args.ClaimAfter.Duration, args.HoldLostSlotFor.Duration, args.ReleasePartialAfter.Duration) <= 0 {
		return args, fmt.Errorf("args: %s", usage)
	}
	return args, nil
}
