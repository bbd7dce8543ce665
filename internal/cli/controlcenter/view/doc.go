// Package view works out what the Control Center shows. It takes values and
// returns values, with no client and no clock.
//
// Each watched object is first cut down to a summary, by [SummarizePod] and its
// like. That keeps a large cluster small in memory, and keeps what the page has
// no use for, such as a pod's variables or a chart's values, from reaching it.
// [Build] then turns all the summaries into a [View].
//
// Equal snapshots give equal views, in whatever order they list their objects,
// so the shell can send only the parts that differ from the last.
package view
