package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/manager/certs"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/test/harness"
)

// katalogToken opens every route of a process that a test starts.
const katalogToken = "token-for-all-routes"

// katalogCertificate is the one that they serve, and trust in one another.
var katalogCertificate = newKatalogCertificate()

func newKatalogCertificate() map[string][]byte {
	files, err := certs.Renew(nil, []string{"127.0.0.1"}, time.Now())
	if err != nil {
		panic(err)
	}
	return files
}

// katalogHeader starts a Katalog that is named as the test's namespace.
const katalogHeader = "apiVersion: orkestra.orkspace.io/v1\nkind: Katalog\nmetadata: {name: $NS, version: 1.2.3}\n"

func katalogIndented(text string) string { return strings.ReplaceAll("\n"+text, "\n", "\n  ") }

// katalog writes a Katalog with these entries in spec.crds.
func (k *katalogTest) katalog(entries string) string {
	return k.write("katalog.yaml", katalogHeader+"spec:\n  crds:"+katalogIndented(katalogIndented(entries)))
}

// run starts a controller with these entries.
func (k *katalogTest) run(entries string) *katalogProcess {
	k.t.Helper()
	return k.launch(katalogLaunch{file: k.katalog(entries)})
}

// runApp is run with one entry, for the kind App. Unless that sets a resync there is
// none in a test's time, so what the test waits for has to come from a watch.
func (k *katalogTest) runApp(entry string) *katalogProcess {
	k.t.Helper()
	if !strings.Contains(entry, "\nresync:") {
		entry += "\nresync: 1h"
	}
	return k.run("app:" + katalogIndented("crdFile: app.yaml"+entry))
}

// plugin runs `kubectl coppice katalog` in the test's directory. Only retire is given a cluster.
func (k *katalogTest) plugin(args ...string) (string, error) {
	k.t.Helper()
	cmd := exec.CommandContext(k.t.Context(), harness.Binary("kubectl-coppice"), append([]string{"katalog"}, args...)...)
	cmd.Dir, cmd.Env = k.dir, []string{"HOME=" + k.dir}
	if args[0] == "retire" {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+k.Dir.Kubeconfig())
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("katalog %s: %w\n%s%s", strings.Join(args, " "), err, output, &complaints)
	}
	return string(output), err
}

func (k *katalogTest) mustPlugin(args ...string) string {
	k.t.Helper()
	output, err := k.plugin(args...)
	harness.Must(k.t, err)
	return output
}

// account makes a ServiceAccount with the rights in the manifests, and returns its token once they are in force.
func (k *katalogTest) account(name, manifests string) string {
	k.t.Helper()
	k.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + name + "}}")
	for _, object := range k.apply(manifests) {
		var role rbacv1.Role
		harness.Must(k.t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
		for _, rule := range role.Rules[:min(1, len(role.Rules))] {
			k.awaitRight(name, role.Namespace, rule)
		}
	}
	token, err := k.Kube.CoreV1().ServiceAccounts(k.ns).CreateToken(k.t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	harness.Must(k.t, err)
	return token.Status.Token
}

func (k *katalogTest) awaitRight(account, namespace string, rule rbacv1.PolicyRule) {
	k.t.Helper()
	review := &authorizationv1.SubjectAccessReview{}
	review.Spec.User = "system:serviceaccount:" + k.ns + ":" + account
	if len(rule.NonResourceURLs) > 0 {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: rule.Verbs[0], Path: rule.NonResourceURLs[0]}
	} else {
		right := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Name: cmp.Or(rule.ResourceNames...)}
		right.Resource, right.Subresource, _ = strings.Cut(rule.Resources[0], "/")
		review.Spec.ResourceAttributes = right
	}
	k.Eventually(k.t, account+" has its rights", func() error {
		answer, err := k.Kube.AuthorizationV1().SubjectAccessReviews().Create(k.t.Context(), review, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return fmt.Errorf("it lacks %v", rule)
		}
		return err
	})
}

// katalogLaunch says how to run a Katalog. Only file is needed.
type katalogLaunch struct {
	file string
	// rightsOf is the Katalog whose rights the process gets, if not its own.
	rightsOf string
	// program is by default bin/controller.
	program string
	// config has further keys for the OperatorConfiguration.
	config string
	env    []string
	// certificate has the files of serverCertDir. Nil means katalogCertificate, and empty none.
	certificate map[string][]byte
}

// katalogProcess is a controller with no rights but those that `katalog rbac` prints.
type katalogProcess struct {
	k    *katalogTest
	how  katalogLaunch
	line *katalogLine
	// url is that of the probes. fetch asks tlsURL for all under /katalog.
	url, tlsURL string
	client      *http.Client
	// token is sent by read and expect.
	token string
	log   string

	process *os.Process
	// exited is closed once exit says how the process ended.
	exited chan struct{}
	exit   error
}

// launch returns once the process is ready.
func (k *katalogTest) launch(how katalogLaunch) *katalogProcess {
	k.t.Helper()
	p := k.spawn(how)
	k.Eventually(k.t, "the controller is ready", func() error {
		select {
		case <-p.exited:
			k.t.Fatalf("the controller ended: %v", p.exit)
		default:
		}
		return p.answers("/ready", "", http.StatusOK)
	})
	return p
}

func (k *katalogTest) spawn(how katalogLaunch) *katalogProcess {
	t := k.t
	t.Helper()
	token := k.account("operator", k.mustPlugin("rbac", "-f", cmp.Or(how.rightsOf, how.file), "--service-account", k.ns+"/operator"))
	dir, port := t.TempDir(), harness.UnusedPort(t)
	p := &katalogProcess{k: k, how: how, line: newKatalogLine(t, k.Cluster), url: fmt.Sprint("http://127.0.0.1:", port), token: katalogToken, log: filepath.Join(dir, "log"), exited: make(chan struct{})}
	config := filepath.Join(dir, "config.yaml")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, `
logFormat: text
runtimeClientConnection: {qps: 1000, burst: 1000}
server:
  healthProbes: {bindAddress: 127.0.0.1, port: %d}
  metrics: {bindAddress: 127.0.0.1, port: %d}
  webhooks: {%s}
%s`, port, harness.UnusedPort(t), p.prepareTLS(dir), k.expand(how.config)), 0o600))
	log, err := os.Create(p.log)
	harness.Must(t, err)
	defer log.Close()

	cmd := exec.Command(cmp.Or(how.program, harness.Binary("controller")),
		"--katalog-only", "--katalog", how.file, "--config", config, "--kubeconfig", p.line.kubeconfig(token))
	cmd.Env = append(append(cmd.Environ(), "COPPICE_KATALOG_TOKEN="+katalogToken, oncop.AuthoritiesVariable+"="+string(katalogCertificate[certs.BundleKey])), how.env...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, process.Tethered()
	harness.Must(t, cmd.Start())
	p.process = cmd.Process
	go func() {
		p.exit = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.finish)
	return p
}

// prepareTLS writes the certificate to dir, and returns the keys of server.webhooks.
func (p *katalogProcess) prepareTLS(dir string) string {
	t, files := p.k.t, p.how.certificate
	if files == nil {
		files = katalogCertificate
	}
	var err error
	p.client, err = rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: files[certs.BundleKey]}})
	if harness.Must(t, err); len(files) == 0 {
		return ""
	}
	for name, data := range files {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	port := harness.UnusedPort(t)
	p.tlsURL = fmt.Sprint("https://127.0.0.1:", port)
	return fmt.Sprintf("bindAddress: 127.0.0.1, port: %d, certProvisionMode: manual, serverCertDir: %q", port, dir)
}

func (p *katalogProcess) finish() {
	t := p.k.t
	p.stop()
	if refused := p.line.refusals(); len(refused) > 0 && p.how.rightsOf == "" {
		t.Errorf("`katalog rbac` left out a right: %s", strings.Join(refused, "\n"))
	}
	if err := harness.Crash(p.log); err != nil {
		t.Error(err)
	}
	if t.Failed() {
		log := p.logged()
		t.Logf("the controller's log ends with:\n%s", log[max(0, len(log)-6000):])
	}
}

// stop ends the process in good order, if it still runs.
func (p *katalogProcess) stop() {
	p.line.release()
	if err := p.process.Signal(syscall.SIGTERM); err != nil {
		return
	}
	if <-p.exited; p.exit != nil {
		p.k.t.Errorf("the controller did not stop cleanly: %v", p.exit)
	}
}

func (p *katalogProcess) restart() *katalogProcess {
	p.k.t.Helper()
	p.stop()
	return p.k.launch(p.how)
}

// awaitRefusalToStart waits for the process to fail, with the text in its log.
func (p *katalogProcess) awaitRefusalToStart(text string) {
	p.k.t.Helper()
	p.k.Eventually(p.k.t, "the controller ends", func() error {
		select {
		case <-p.exited:
			return nil
		default:
			return errors.New("it runs")
		}
	})
	if p.exit == nil || !strings.Contains(p.logged(), text) {
		p.k.t.Errorf("it ended with %v, want a failure that mentions %q", p.exit, text)
	}
}

func (p *katalogProcess) logged() string {
	text, err := os.ReadFile(p.log)
	harness.Must(p.k.t, err)
	return string(text)
}

func (p *katalogProcess) awaitLog(text string) {
	p.k.t.Helper()
	awaitEqual(p.k.workspace, "the controller logs "+text, true, func() bool { return strings.Contains(p.logged(), p.k.expand(text)) })
}

func (p *katalogProcess) fetch(route, token string) (status int, body []byte, err error) {
	if strings.HasPrefix(route, "/katalog") {
		return p.fetchFrom(p.tlsURL, route, token)
	}
	return p.fetchFrom(p.url, route, token)
}

func (p *katalogProcess) fetchFrom(server, route, token string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(p.k.t.Context(), http.MethodGet, server+p.k.expand(route), nil)
	if err != nil {
		return 0, nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func (p *katalogProcess) answers(route, token string, want int) error {
	status, body, err := p.fetch(route, token)
	if err == nil && status != want {
		return fmt.Errorf("%s answers %d, not %d: %.300s", route, status, want, body)
	}
	return err
}

// read decodes a route's reply, whatever its status.
func (p *katalogProcess) read(route string, reply any) {
	p.k.t.Helper()
	_, body, err := p.fetch(route, p.token)
	harness.Must(p.k.t, err)
	if err := json.Unmarshal(body, reply); err != nil {
		p.k.t.Fatalf("%s: %v in %.300s", route, err, body)
	}
}

// expect waits until the route's reply has the fields in want.
func (p *katalogProcess) expect(route, want string) {
	p.k.t.Helper()
	p.k.Eventually(p.k.t, route+" is as expected", func() error {
		var reply any
		p.read(route, &reply)
		return p.k.differs(want, reply)
	})
}

func (p *katalogProcess) operator(name string) (reply oncop.Operator) {
	p.k.t.Helper()
	p.read("/katalog/"+name, &reply)
	return reply
}

// awaitReason waits until an operator is pending, with the text in its reason.
func (p *katalogProcess) awaitReason(name, text string) {
	p.k.t.Helper()
	p.k.Eventually(p.k.t, name+" is pending for "+text, func() error {
		if health := p.operator(name).Health; health.State != oncop.Pending || !strings.Contains(health.Reason, p.k.expand(text)) {
			return fmt.Errorf("it is %s: %s", health.State, health.Reason)
		}
		return nil
	})
}

// awaitPasses waits for so many more passes, which gives the operator its chance to do wrong.
func (p *katalogProcess) awaitPasses(name string, more int64) {
	p.k.t.Helper()
	want := p.operator(name).TotalReconciles + more
	awaitEqual(p.k.workspace, name+" has made more passes", want, func() int64 { return min(want, p.operator(name).TotalReconciles) })
}
