// Package box runs the operators of Katalogs, each on a internal/manager/operator of its own.
//
// A pass reads the caches, asks package render what should be, and writes the difference.
// It keeps to these rules:
//
//   - An object is changed or deleted only if it is the resource's by UID, and the API
//     server checks that again in the same request.
//   - A pass that fails, or that could not read all it needs, deletes nothing.
//   - No worker waits: a pass that has to returns, and a watch brings it back.
//   - All that has to outlast the process is on the objects. What a box remembers only saves requests.
package box
