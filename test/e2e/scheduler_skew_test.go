package e2e

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/test/harness"
)

// These servers answer discovery and nothing else. `make test-skew` runs a real one.
func TestTheSchedulerMatchesItsAPIServer(t *testing.T) {
	t.Parallel()
	const started, matched, turnedOff = "Starting Kubernetes Scheduler", "Matching an older", "Turning off"
	for name, test := range map[string]struct {
		version, resource string
		flags             []string
		want, unwanted    string
	}{
		"the same release":      {version: `"minor": "37"`, resource: "devicetaintrules", want: started, unwanted: matched + "|" + turnedOff},
		"a newer release":       {version: `"minor": "38"`, resource: "devicetaintrules", want: started, unwanted: matched + "|" + turnedOff},
		"a resource turned off": {version: `"minor": "37"`, want: turnedOff + ".*DRADeviceTaintRules", unwanted: matched},
		"a provider's 1.34":     {version: `"minor": "34+"`, want: matched + `.*1\.34.*\n.*DRADeviceTaintRules.*DRAExtendedResource`, unwanted: turnedOff},
		"an emulated 1.36":      {version: `"minor": "37", "emulationMajor": "1", "emulationMinor": "36"`, want: matched + `.*1\.36.*\n.*DRADeviceTaintRules`},
		"too old a release":     {version: `"minor": "33"`, want: `is Kubernetes 1\.33: Coppice needs 1\.34 or later`, unwanted: started},
		"a gate that is set": {
			version: `"minor": "34"`, flags: []string{"--feature-gates=DRAPartitionableDevices=true"},
			want: "Gates turned off", unwanted: `Gates turned off.*"DRAPartitionableDevices"`,
		},
		"a gate too new for the release": {
			version: `"minor": "34"`, flags: []string{"--feature-gates=OpportunisticBatching=false"},
			want: "(?s)Not matching.*" + turnedOff,
		},
		"a gate that is insisted on": {
			version: `"minor": "34"`, flags: []string{"--feature-gates=DRADeviceTaintRules=true"},
			want: "Start-up will wait", unwanted: turnedOff,
		},
		"a version that is set": {version: `"minor": "34"`, flags: []string{"--emulated-version=1.37"}, want: turnedOff, unwanted: matched},
	} {
		t.Run(name, func(t *testing.T) {
			mux := http.NewServeMux()
			mux.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"major": "1", %s}`, test.version) })
			mux.HandleFunc("/apis/resource.k8s.io/v1", func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"kind": "APIResourceList", "resources": [{"name": %q}]}`, test.resource)
			})
			server := httptest.NewServer(mux)
			defer server.Close()

			log := schedulerLogUntil(t, started, append(test.flags, "--master="+server.URL)...)
			if !regexp.MustCompile(test.want).MatchString(log) || test.unwanted != "" && regexp.MustCompile(test.unwanted).MatchString(log) {
				t.Errorf("want a log with %q and without %q; got:\n%s", test.want, test.unwanted, log)
			}
		})
	}
}

// schedulerLogUntil runs a scheduler until it logs text, or exits.
func schedulerLogUntil(t *testing.T, text string, flags ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, harness.Binary("scheduler"), append(flags, "--secure-port=0", "-v=2")...)
	cmd.SysProcAttr = process.Tethered()
	stderr, err := cmd.StderrPipe()
	harness.Must(t, err)
	harness.Must(t, cmd.Start())
	defer func() {
		cancel()
		_ = cmd.Wait() // It was killed, or has said why it failed.
	}()

	var log strings.Builder
	for lines := bufio.NewScanner(stderr); !strings.Contains(log.String(), text) && lines.Scan(); {
		fmt.Fprintln(&log, lines.Text())
	}
	return log.String()
}
