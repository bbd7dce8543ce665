// Package chaos runs seeded schedules of faults against a sandbox whose
// workloads keep changing, and has package observer judge the outcome.
//
// A seed fixes which faults and changes come, and when. It cannot fix how the
// programs interleave, so a failure may take a few runs to come back.
// docs/reliability.md has the guarantees and the commands.
package chaos
