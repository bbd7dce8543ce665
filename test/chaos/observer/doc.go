// Package observer judges Coppice by what the API server recorded.
//
// A Recorder follows the watches of pods, nodes, Jobs, PodCliqueSets and volume
// claims without a gap. Judge replays that History and returns each broken Guarantee, and
// Unsettled says what keeps a Snapshot from being final. Both are pure.
//
// It works out gangs and constraints from what users wrote, as the docs describe
// them, and reads no PodGang. Of Coppice it may import only the API types, so
// that a mistake in the planner or the controller cannot be made here too.
package observer
