package ui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/test/harness"
)

func TestLargeCluster(t *testing.T) {
	c := harness.Private(t, "--nodes=5000", "--without=kube-scheduler")
	p := open(t, c, addressOf(t, c))
	p.has(".floor.tiny .host", 5000)

	t.Log("The page follows while 300 gangs arrive")
	var creating errgroup.Group
	creating.SetLimit(8)
	shapes := []struct {
		pods int
		gpus int64
		pack string
	}{{16, 8, "block"}, {8, 8, "rack"}, {6, 8, "rack"}, {13, 8, "block"}, {5, 4, "rack"}}
	for i := range 300 {
		shape := shapes[i%len(shapes)]
		creating.Go(func() error { return createGang(t, c, fmt.Sprint("run-", i), shape.pods, shape.gpus, shape.pack) })
	}
	creating.Go(func() error { return createGang(t, c, "frontier", 17, 8, "block") })
	harness.Must(t, creating.Wait())
	p.shows("#totals", "21,840 of 40,000", "Hosts 5,000", "Gangs placed 300")
	p.shows("#waiting", "frontier NeverFits")
	p.shoot("large")

	t.Log("A change to one host touches only that host's element")
	p.has(".chip small", 24)
	evaluate[int](p, `window.touched = new Set();
		new MutationObserver((changes) => changes.forEach(({ target }) => touched.add(target)))
			.observe(document.querySelector('.floor'), { subtree: true, childList: true, attributes: true });
		0`)
	kubectl(t, c, "cordon", "node-4321")
	p.shows(".floor .cordoned", "node-4321")
	if touched := evaluate[int](p, `touched.size`); touched != 1 {
		t.Errorf("%d elements of the map changed, want 1", touched)
	}

	p.tabTo(".host")
	p.press(kb.End, kb.ArrowLeft)
	p.shows(":focus", "node-4998")
	p.press("/", "run-295")
	p.has(".floor .host:not(.faded)", 16)
	p.press(kb.Escape)
	for _, size := range []string{"Small", "Medium"} {
		p.choose("size", size)
		p.has(".floor."+strings.ToLower(size)+" .host", 5000)
		p.shoot("large-" + strings.ToLower(size))
	}
}

func createGang(t *testing.T, c *harness.Cluster, name string, size int, gpus int64, pack string) error {
	for i := range size {
		pod := &corev1.Pod{Spec: harness.PodSpec(gpus), ObjectMeta: metav1.ObjectMeta{
			Name:        fmt.Sprintf("%s-%d", name, i),
			Labels:      map[string]string{podgang.LabelGang: name},
			Annotations: map[string]string{podgang.AnnotationSize: fmt.Sprint(size), podgang.AnnotationPack: pack},
		}}
		pod.Spec.SchedulerName = "coppice"
		if _, err := c.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(t.Context(), pod, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
