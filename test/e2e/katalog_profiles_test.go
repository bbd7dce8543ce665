package e2e

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/test/harness"
)

func TestKatalogProfiles(t *testing.T) {
	k := newKatalogTest(t, "App")
	resources := func(cpu, cpuLimit, memory, memoryLimit string) string {
		return fmt.Sprintf("containers: [{resources: {requests: {cpu: %q, memory: %s}, limits: {cpu: %q, memory: %s}}}]", cpu, memory, cpuLimit, memoryLimit)
	}
	probe := func(delay any, period, failures, timeout int) string {
		return fmt.Sprintf("containers: [{livenessProbe: {httpGet: {path: /up, port: 80}, initialDelaySeconds: %v, periodSeconds: %d, failureThreshold: %d, timeoutSeconds: %d}}]",
			delay, period, failures, timeout)
	}
	security := func(container, pod string) string {
		return "containers: [{securityContext: {allowPrivilegeEscalation: false, " + container + "}}], securityContext: {" + pod + "}"
	}
	const (
		sized   = "resources: {profile: %s}"
		probed  = "port: 80, probes: {liveness: {type: http, path: /up, profile: %s}}"
		secured = "securityContext: {profile: %s}, podSecurity: {profile: %[1]s}"
	)
	profiles := map[string]struct{ keys, pod string }{
		"tiny":          {sized, resources("25m", "100m", "64Mi", "128Mi")},
		"small":         {sized, resources("100m", "500m", "128Mi", "512Mi")},
		"medium":        {sized, resources("250m", "1", "256Mi", "1Gi")},
		"large":         {sized, resources("500m", "2", "512Mi", "2Gi")},
		"burst":         {sized, resources("200m", "2", "256Mi", "2Gi")},
		"steady":        {sized, resources("300m", "600m", "256Mi", "512Mi")},
		"compute-heavy": {sized, resources("1", "2", "512Mi", "1Gi")},
		"memory-heavy":  {sized, resources("250m", "500m", "1Gi", "2Gi")},
		"one-gpu":       {sized, `containers: [{resources: {limits: {nvidia.com/gpu: "1"}}}]`},
		"fast":          {probed, probe(5, 10, 2, 5)},
		"standard":      {probed, probe(15, 20, 3, 10)},
		"patient":       {probed, probe(30, 30, 5, 10)},
		"slow-start":    {probed, probe("null", 10, 30, 10)},
		"baseline":      {secured, security("capabilities: {drop: [NET_RAW]}", "runAsNonRoot: false")},
		"restricted":    {secured, security("capabilities: {drop: [ALL]}, runAsNonRoot: true", "runAsNonRoot: true, runAsUser: 1000")},
		"hardened": {secured, security("capabilities: {drop: [ALL]}, runAsNonRoot: true, readOnlyRootFilesystem: true",
			"runAsNonRoot: true, runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534")},
	}
	text := katalogHeader + `
profiles:
  resources:
    one-gpu: {limits: {nvidia.com/gpu: 1}}
  rollingUpdate:
    gentle: {maxSurge: 1, maxUnavailable: 0}
  hpa:
    slow: {scaleDown: {stabilizationWindowSeconds: 900}}
  pdb:
    most: {minAvailable: 75%}
spec:
  crds:
    app:
      crdFile: app.yaml
      operatorBox:
        onReconcile:
          hpa: [{maxReplicas: 2, behavior: {profile: slow}}]
          pdb: [{profile: most}]
          deployments:
          - {image: example.invalid/app, replicas: 0, resources: {profile: "{{ .spec.size }}"}, rollingUpdate: {profile: gentle}}
`
	for name, profile := range profiles {
		text += fmt.Sprintf("          - {name: %s, image: example.invalid/app, replicas: 0, %s}\n", name, fmt.Sprintf(profile.keys, name))
	}
	k.launch(katalogLaunch{file: k.write("katalog.yaml", text)})

	k.put("App", "a", "{size: large}")
	k.awaitReady("apps/a")
	for name, profile := range profiles {
		k.check("deployments/"+name, "spec: {template: {spec: {"+profile.pod+"}}}")
	}
	k.check("deployments/a-deployment", "spec: {strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, template: {spec: {"+profiles["large"].pod+"}}}")
	k.check("horizontalpodautoscalers/a-hpa", "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 900}}}")
	k.check("poddisruptionbudgets/a-pdb", "spec: {minAvailable: 75%}")

	k.put("App", "a", "{size: tiny}")
	k.expect("deployments/a-deployment", "spec: {template: {spec: {"+profiles["tiny"].pod+"}}}")
	k.put("App", "a", "{size: enormous}")
	k.awaitFailure("apps/a", "enormous")
}

func TestKatalogProfilesForAutoscaling(t *testing.T) {
	k := newKatalogTest(t)
	k.crd(katalogKind{name: "App"})
	for name, want := range map[string]string{
		"burst":             "{interval: 5s, cooldown: 30s, do: {workers: 12, queueDepth: 1000}}",
		"steady":            "{interval: 30s, do: {workers: 6, queueDepth: 300}}",
		"batch":             "{do: {workers: 9, queueDepth: 800}}",
		"latency-sensitive": "{interval: 15s, do: {workers: 8}}",
		"cost-optimized":    "{interval: 30s, do: {workers: 1, queueDepth: 50}}",
	} {
		k.katalog("app: {crdFile: app.yaml, operatorBox: {autoscale: {profile: " + name + "}}}")
		var expanded any
		harness.Must(t, yaml.Unmarshal([]byte(k.mustPlugin("template")), &expanded))
		if err := k.differs("spec: {crds: {app: {operatorBox: {autoscale: "+want+"}}}}", expanded); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
