package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// checkChildren checks what each object has, and that it belongs to the App.
func (k *katalogTest) checkChildren(owner *unstructured.Unstructured, want map[string]string) {
	k.t.Helper()
	for ref, fields := range want {
		k.check(ref, fields)
		k.check(ref, fmt.Sprintf("metadata: {labels: {orkestra-owner: %s}, ownerReferences: [{kind: App, uid: %s, controller: true}]}", owner.GetName(), owner.GetUID()))
	}
}

func TestKatalogWorkloadShorthands(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onReconcile:
    deployments:
    - image: "example.invalid/app:{{ .spec.tag }}"
      labels: {team: blue}
      annotations: {note: hello}
      imagePullPolicy: Never
      imagePullSecrets: [pull]
      command: [serve]
      args: ["--tag={{ .spec.tag }}", "{{ .spec.port }}"]
      port: "{{ .spec.port }}"
      env: [{name: PORT, value: "{{ .spec.port }}"}, {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: main}}}]
      envFrom: {secretRef: [keys]}
      resources: {requests: {cpu: 10m}, limits: {memory: 1Gi}}
      probes:
        startup: {type: tcp, failureThreshold: 7}
        liveness: {path: /live, port: 9000, initialDelaySeconds: 1, periodSeconds: 2, timeoutSeconds: 3}
        readiness: {successThreshold: 2}
      securityContext: {runAsUser: 7}
      podSecurity: {fsGroup: 8}
      serviceAccountName: runner
      volumes: [{name: scratch, emptyDir: {}}]
      volumeMounts: [{name: scratch, mountPath: /scratch}]
      nodeSelector: {disk: $NS}
      tolerations: [{key: spot, operator: Exists}]
      schedulerName: nobody
      rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}
    statefulSets:
    - image: example.invalid/db
      replicas: 0
      envFrom: {configMapRef: [settings]}
      volumeClaimTemplates: [{name: data, mountPath: /data, storage: 2Gi, storageClassName: quick}]
    pods: [{image: example.invalid/shell, schedulerName: nobody}]
    jobs:
    - {image: example.invalid/migrate, schedulerName: nobody, command: [migrate], args: [up]}
    - {name: strict, image: example.invalid/migrate, schedulerName: nobody, backoffLimit: 0, activeDeadlineSeconds: 600}
    cronJobs: [{image: example.invalid/backup, schedule: "0 3 * * *", suspend: "true", concurrencyPolicy: Forbid, command: [backup]}]`)
	k.put("App", "a", "{tag: v1, port: 8080}")
	k.checkChildren(k.awaitReady("apps/a"), map[string]string{
		"deployments/a-deployment": `
metadata: {labels: {team: blue}, annotations: {note: hello}}
spec:
  replicas: 1
  strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
  template:
    metadata: {labels: {team: blue, orkestra-owner: a}}
    spec:
      imagePullSecrets: [{name: pull}]
      securityContext: {fsGroup: 8}
      serviceAccountName: runner
      volumes: [{name: scratch, emptyDir: {}}]
      nodeSelector: {disk: $NS}
      tolerations: [{key: spot, operator: Exists}]
      schedulerName: nobody
      containers:
      - image: example.invalid/app:v1
        imagePullPolicy: Never
        command: [serve]
        args: [--tag=v1, "8080"]
        ports: [{containerPort: 8080}]
        env: [{name: PORT, value: "8080"}, {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: main}}}]
        envFrom: [{secretRef: {name: keys}}]
        resources: {requests: {cpu: 10m}, limits: {memory: 1Gi}}
        startupProbe: {tcpSocket: {port: 8080}, failureThreshold: 7}
        livenessProbe: {httpGet: {path: /live, port: 9000}, initialDelaySeconds: 1, periodSeconds: 2, timeoutSeconds: 3}
        readinessProbe: {tcpSocket: {port: 8080}, successThreshold: 2}
        securityContext: {runAsUser: 7}
        volumeMounts: [{name: scratch, mountPath: /scratch}]`,
		"statefulsets/a-statefulset": `
spec:
  replicas: 0
  serviceName: a-statefulset
  template: {spec: {containers: [{envFrom: [{configMapRef: {name: settings}}], volumeMounts: [{name: data, mountPath: /data}]}]}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], storageClassName: quick, resources: {requests: {storage: 2Gi}}}`,
		"pods/a-pod":  "spec: {containers: [{image: example.invalid/shell}]}",
		"jobs/a-job":  "spec: {backoffLimit: 3, template: {spec: {containers: [{image: example.invalid/migrate, command: [migrate], args: [up]}]}}}",
		"jobs/strict": "spec: {backoffLimit: 0, activeDeadlineSeconds: 600}",
		"cronjobs/a-cronjob": `
spec:
  schedule: 0 3 * * *
  suspend: true
  concurrencyPolicy: Forbid
  jobTemplate: {spec: {backoffLimit: 3, template: {spec: {containers: [{image: example.invalid/backup, command: [backup]}]}}}}`,
	})
}

func TestKatalogOtherShorthands(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onReconcile:
    services:
    - {port: 80}
    - {name: peers, port: 53, targetPort: 5353, protocol: UDP, headless: true, selector: {role: peer}}
    - {name: outer, port: 443, type: NodePort}
    configMaps: [{data: {size: "{{ .spec.size }}", zones: "{{ .spec.zones }}", missing: "{{ .spec.no.such }}"}}]
    secrets: [{type: kubernetes.io/basic-auth, data: {username: admin}}]
    ingresses:
    - {host: a.example.invalid}
    - {name: api, host: api.example.invalid, serviceName: outer, servicePort: 443, path: /v1, pathType: Exact, className: edge, tlsSecret: cert}
    serviceAccounts: [{}]
    namespaces: [{name: $NS-child, labels: {team: blue}, when: [{field: spec.size, gt: 0}]}]
    roles: [{rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]}]
    roleBindings: [{roleRef: {name: a-role}, subjects: [{name: a-sa}, {kind: Group, name: admins}]}]
    persistentVolumeClaims:
    - {storage: "{{ .spec.size }}Gi"}
    - {name: raw, storage: 1Gi, accessModes: [ReadWriteMany], storageClassName: quick, volumeMode: Block}
    hpa: [{minReplicas: 2, maxReplicas: "{{ .spec.size }}", targetCPUUtilizationPercentage: 70}]
    pdb: [{minAvailable: 1}, {name: loose, maxUnavailable: 25%, selector: {role: peer}}]`)
	k.put("App", "a", "{size: 5, zones: [east, west]}")
	k.checkChildren(k.awaitReady("apps/a"), map[string]string{
		"services/a-svc":      "spec: {type: ClusterIP, selector: {orkestra-owner: a}, ports: [{port: 80, targetPort: 80, protocol: TCP}]}",
		"services/peers":      "spec: {clusterIP: None, selector: {role: peer, orkestra-owner: null}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}",
		"services/outer":      "spec: {type: NodePort}",
		"configmaps/a-config": `data: {size: "5", zones: '["east","west"]', missing: ""}`,
		"secrets/a-secret":    "{type: kubernetes.io/basic-auth, data: {username: YWRtaW4=}}",
		"ingresses/a-ingress": "spec: {rules: [{host: a.example.invalid, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a-svc, port: {number: 80}}}}]}}]}",
		"ingresses/api": `
spec:
  ingressClassName: edge
  tls: [{hosts: [api.example.invalid], secretName: cert}]
  rules: [{http: {paths: [{path: /v1, pathType: Exact, backend: {service: {name: outer, port: {number: 443}}}}]}}]`,
		"serviceaccounts/a-sa":       "{}",
		"roles/a-role":               `rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]`,
		"rolebindings/a-rolebinding": "{roleRef: {kind: Role, name: a-role}, subjects: [{kind: ServiceAccount, name: a-sa, namespace: $NS}, {kind: Group, name: admins}]}",
		"horizontalpodautoscalers/a-hpa": `
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a-deployment}
  minReplicas: 2
  maxReplicas: 5
  metrics: [{resource: {name: cpu, target: {averageUtilization: 70}}}]`,
		"poddisruptionbudgets/a-pdb": "spec: {minAvailable: 1, selector: {matchLabels: {orkestra-owner: a}}}",
		"poddisruptionbudgets/loose": "spec: {maxUnavailable: 25%, selector: {matchLabels: {role: peer}}}",
	})
	k.check("persistentvolumeclaims/a-pvc", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}")
	k.check("persistentvolumeclaims/raw", "spec: {accessModes: [ReadWriteMany], storageClassName: quick, volumeMode: Block}")
	k.check("namespaces/$NS-child", "metadata: {labels: {team: blue, orkestra-owner: a}, ownerReferences: null}")
	k.remove("namespaces/$NS-child")
}

// secret returns one value of a Secret, once that exists.
func (k *katalogTest) secret(name, key string) string {
	k.t.Helper()
	encoded, _, _ := unstructured.NestedString(k.get("secrets/"+name).Object, "data", key)
	value, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(value) == 0 {
		k.t.Fatalf("Secret %s has %q under %s", name, encoded, key)
	}
	return string(value)
}

func TestKatalogCopiesAndGeneratesData(t *testing.T) {
	k := newKatalogTest(t, "App")
	source, east, west := k.another("$SOURCE"), k.another("$EAST"), k.another("$WEST")
	source.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: base}, data: {colour: red, shape: round}}
---
{apiVersion: v1, kind: Secret, metadata: {name: base}, stringData: {key: first}}`)
	p := k.runApp(`
resync: 200ms
reachableNamespaces: [$EAST, $WEST]
operatorBox:
  onReconcile:
    configMaps:
    - {fromConfigMap: base, fromNamespace: $SOURCE, data: {colour: blue}}
    - {name: spread, data: {a: b}, toNamespaces: ["{{ .spec.targets }}"]}
    secrets:
    - {name: copy, fromSecret: base, fromNamespace: $SOURCE, toNamespaces: [$NS, $EAST]}
    - {name: once, once: true, data: {key: "{{ .spec.version }}"}}
    - {name: random, data: {key: "{{ randomAlphanumeric 24 }}"}}
    - {name: yearly, rotateAfter: 365d, data: {key: "{{ randomHex 16 }}"}}
    - {name: often, rotateAfter: 1s, data: {key: "{{ randomHex 16 }}"}}`)
	k.put("App", "a", "{version: one, targets: [$EAST, $WEST]}")
	k.awaitReady("apps/a")
	k.check("configmaps/a-config", "data: {colour: blue, shape: round}")
	east.check("configmaps/spread", "{data: {a: b}, metadata: {labels: {orkestra-owner: a}, ownerReferences: null}}")
	west.check("configmaps/spread", "data: {a: b}")
	lasting := func() string {
		return strings.Join([]string{k.secret("once", "key"), k.secret("random", "key"), k.secret("yearly", "key")}, " ")
	}
	first, rotating := lasting(), k.secret("often", "key")
	if len(k.secret("random", "key")) != 24 || k.secret("copy", "key") != "first" {
		t.Errorf("the Secrets hold %s and %s", first, k.secret("copy", "key"))
	}

	source.patch("configmaps/base", "data: {shape: square}")
	source.patch("secrets/base", "stringData: {key: second}")
	k.expect("configmaps/a-config", "data: {colour: blue, shape: square}")
	awaitEqual(k.workspace, "the copy follows", "second", func() string { return east.secret("copy", "key") })
	k.put("App", "a", "{version: two, targets: [$EAST]}")
	west.awaitGone("configmaps/spread")
	awaitEqual(k.workspace, "a Secret is rotated", true, func() bool { return k.secret("often", "key") != rotating })
	p.restart().awaitPasses("app", 2)
	if got := lasting(); got != first {
		t.Errorf("the Secrets went from %s to %s", first, got)
	}

	k.remove("apps/a")
	k.awaitGone("apps/a")
	east.checkAbsent("configmaps/spread", "secrets/copy")
	source.check("secrets/base", "metadata: {labels: null, ownerReferences: null}")
}
