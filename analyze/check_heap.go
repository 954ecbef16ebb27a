package analyze

import "github.com/heapsnap/heapsnap/snapshot"

// ofWholeHeap reports whether a metric is of all objects, so that no selector narrows it.
func (m Metric) ofWholeHeap() bool { return m == MetricObjectBytes || m == MetricFootprintBytes }

// readWholeHeap reads such a metric. The culprits of object_bytes are types.
func (h *Heap) readWholeHeap(metric Metric) reading {
	var r reading
	switch {
	case !h.snapshot.Exists():
		return unknownReading("the input has no heap snapshot")
	case metric == MetricObjectBytes:
		for _, total := range groupTypes(h.snapshot.Graph, h.names, nil).sorted() {
			r.low += total.Bytes
			r.sources = append(r.sources, Culprit{
				Source: Source{Key: KeyType, Name: total.Type}, Value: total.Bytes, Types: []string{total.Type}, Methods: []string{},
			})
		}
	case !h.snapshot.Whole():
		return unknownReading("the snapshot is incomplete")
	case !h.hasLayout:
		return unknownReading(h.whyNoLayout())
	default:
		r.low = h.layout().Footprint
	}
	r.high = r.low
	if !h.snapshot.Whole() {
		r.high, r.doubt = unbounded, "the snapshot is incomplete"
	} else if h.has(snapshot.Sampled) {
		r.high, r.doubt = unbounded, "the snapshot is only a sample"
	}
	return r
}

func (b Budget) narrows() bool { return len(b.Ignores) > 0 || !b.Where.parsed.ChoosesAll() }
