package meter

import (
	"context"
	"os"

	"coppice.dev/coppice/test/harness"
)

// SaveProfile saves a [harness.Cluster.Profile] if a file is named, and says how to read it.
func SaveProfile(ctx context.Context, cluster *harness.Cluster, program, page, file string, say func(format string, args ...any)) error {
	if file == "" {
		return nil
	}
	data, err := cluster.Profile(ctx, program, page)
	if err != nil {
		return err
	}
	say("for the profile, run: go tool pprof bin/%s %s", program, file)
	return os.WriteFile(file, data, 0o600)
}
