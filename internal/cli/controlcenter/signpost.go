package controlcenter

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// SignpostFile is the name of a [Signpost], in the directory of a sandbox's kubeconfig.
const SignpostFile = "control-center.json"

// Signpost is how a sandbox tells where its controller is. It has no pod for the
// service proxy to reach. This is a file so that no cluster can direct the plugin to a URL.
type Signpost struct {
	// APIServer is the URL of the cluster that the rest is about.
	APIServer string `json:"apiServer"`
	// Controller is the URL under which /katalog is served, or empty if there is no controller.
	Controller string `json:"controller,omitempty"`
	// Address is that of the sandbox's own Control Center, with its secret.
	Address string `json:"address"`
}

// SignpostBeside returns the signpost beside a kubeconfig, if there is one for that API server.
func SignpostBeside(kubeconfig, apiServer string) (_ Signpost, found bool) {
	if kubeconfig == "" { // A file in the working directory is anybody's.
		return Signpost{}, false
	}
	var signpost Signpost
	data, err := os.ReadFile(filepath.Join(filepath.Dir(kubeconfig), SignpostFile))
	if err != nil || json.Unmarshal(data, &signpost) != nil || signpost.APIServer != apiServer {
		return Signpost{}, false
	}
	return signpost, true
}
