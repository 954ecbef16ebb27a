// Package snapshot is the heapsnap format: the records that describe a heap
// and its history, a Recorder that turns a collector's hooks into records, and
// a Writer and Reader for .heapsnap files.
//
// Every producer sends the same records to a [Sink]. Their order obeys three
// rules:
//
//   - Names ([Types], [Symbols], [Stacks], [Threads]), [Origin], [Note] and
//     [Loss] may come at any time, also after their first use. A [Space] comes
//     before the end of the first snapshot that uses it.
//   - A snapshot's contents lie between its [SnapshotStart] and [SnapshotEnd],
//     in any order. Snapshots do not nest, and are numbered from 1.
//   - [Events] come in the order in which they happened, inside or outside a
//     snapshot. A snapshot reflects every event before its end, and none after.
package snapshot
