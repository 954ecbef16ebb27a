// Package analyze turns a stream of records into answers: what is pinned, who
// pinned it, what keeps it alive, what it costs and what to fix first.
//
// [Load] reads one snapshot into a [Heap], whose methods return plain result
// values. [ReadTimeline], [Verify] and [DiffWithin] read a whole stream.
// [Heap.Object] finds any object, from which the graph can be walked.
// Nothing here prints, and nothing asks which runtime made the records.
//
// In a result, a nil pointer or a nil slice means "not recorded". The field
// tags are the keys of the command's JSON output.
package analyze
