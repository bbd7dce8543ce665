// Command typed is Coppice's controller with two operators that need Go: hooks that
// keep a licence key from being used twice, and a constructor that audits those in use.
//
//	go build
//	kubectl apply -f licence-crd.yaml -f audit-crd.yaml
//	./typed --katalog-only --katalog katalog.yaml --kubeconfig ~/.kube/config
//	kubectl apply -f licence.yaml -f audit.yaml
package main

import "coppice.dev/coppice/pkg/katalog"

func main() {
	katalog.Main(
		katalog.WithHooks("LicenceHooks", licenceHooks),
		katalog.WithConstructor("NewAuditor", newAuditor),
	)
}
