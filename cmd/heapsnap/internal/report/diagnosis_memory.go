package report

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// withAccount puts the process's memory above the snapshot's figures, and below
// them what it takes to read those rightly.
func withAccount(overview []render.Field, d *analyze.Diagnosis) []render.Field {
	fields := slices.Concat(overview[:1], phrase.MemoryFields(d.Memory), overview[1:])
	for _, remark := range []render.Field{{Name: "Gaps", Value: phrase.ReusedGaps(d)}, {Name: "Before", Value: phrase.CollectionChange(d)}} {
		if remark.Value != "" {
			fields = append(fields, remark)
		}
	}
	return fields
}

// eventsAlone is the diagnosis of an input that has no snapshot.
func (p *page) eventsAlone(d *analyze.Diagnosis, file string) {
	if d.Events == nil {
		return
	}
	p.Fields(phrase.EventFields(d)...)
	if len(d.Events.Samples) > 0 {
		p.Heading("Collections, from first to last")
		p.Table(phrase.SampleTable(d.Events.Samples))
	}
	p.Paragraph("For every collection, and the pins by site: " + phrase.Command("timeline", file))
}

func (p *page) lastingPins(d *analyze.Diagnosis, file string) {
	if item := phrase.Lasting(d, file); item != nil {
		p.Heading("In the events")
		p.Item(*item)
	}
}
