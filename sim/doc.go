// Package sim runs workloads on simulated garbage collectors, and records them
// as a real runtime would be recorded.
//
// A workload is a function that drives a [Machine]: it allocates objects, links
// them, pins them and takes snapshots. A [Run] pairs it with a collector, and is
// a snapshot.Stream. [NewRun] gives the run of a built-in [Scenario].
//
// Time is modelled, and chance comes from the seed, so a run gives the same
// records on every machine. [Run.Record] also returns the [Truth]: what the
// simulator itself knows, to hold an analysis against.
package sim
