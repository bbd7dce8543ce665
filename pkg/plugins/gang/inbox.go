package gang

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	schedqueue "k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/pkg/podgang"
)

// news is what has happened since the queue last looked.
type news struct {
	gangs    sets.Set[podgang.Key] // their pods or specs changed, or their timers fired
	failures []failure
	answers  []answer
	relisted []*corev1.Pod // a PodGang has begun or ceased to list them
	spared   []*corev1.Pod // they could not be evicted

	cluster    bool // some cluster event
	devices    bool // some event of DRA
	classes    bool // a DeviceClass changed, and with it what nodes have
	budgets    bool // some disruption budget changed
	everything bool // every gang must be read again
}

type failure struct {
	pod    types.UID
	status *fwk.Status
}

// inbox carries news to the scheduling goroutine.
//
// That goroutine sleeps inside the pod queue, which only a pod can wake. So the
// inbox has a bell: a stand-in pod that exists only in that queue. It has the
// lowest priority, so hearing it also shows that no real pod is waiting.
type inbox struct {
	pods schedqueue.SchedulingQueue
	bell *corev1.Pod
	rung atomic.Bool
	// open is set once this replica leads. A standby would only pile news up.
	open atomic.Bool

	mu   sync.Mutex
	news news
}

func newInbox(pods schedqueue.SchedulingQueue, profile string) *inbox {
	// No real pod can have a name with a colon.
	const name = "coppice:bell"
	return &inbox{pods: pods, bell: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: name},
		Spec:       corev1.PodSpec{SchedulerName: profile, Priority: ptr.To[int32](math.MinInt32)},
	}}
}

func (in *inbox) ring() {
	if in.rung.CompareAndSwap(false, true) {
		in.pods.Add(context.Background(), in.bell)
	}
}

// answer reports whether a pod from the queue is the bell, and if so resets it.
func (in *inbox) answer(pod *corev1.Pod) bool {
	if pod.UID != in.bell.UID {
		return false
	}
	in.pods.Done(pod.UID)
	in.rung.Store(false)
	return true
}

func (in *inbox) post(write func(*news)) {
	if !in.open.Load() {
		return
	}
	in.mu.Lock()
	write(&in.news)
	in.mu.Unlock()
	in.ring()
}

func (in *inbox) take() news {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.news
	in.news = news{}
	return taken
}

func (in *inbox) touch(key podgang.Key) {
	in.post(func(n *news) {
		if n.gangs == nil {
			n.gangs = sets.New[podgang.Key]()
		}
		n.gangs.Insert(key)
	})
}

func (in *inbox) failed(pod types.UID, status *fwk.Status) {
	in.post(func(n *news) { n.failures = append(n.failures, failure{pod, status}) })
}
