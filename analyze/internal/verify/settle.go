package verify

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
)

// result makes the checks that had to wait for the stream's end.
func (v *checker) result() *Result {
	r := &Result{Summary: v.summary, Names: v.names}
	if v.Snapshot != 0 {
		var number int
		number, r.NotFound = contents.Choose(v.summary.Snapshots, v.Snapshot)
		if number > 0 {
			v.check(v.held[0])
		}
	}
	if v.events != nil {
		v.events.finish()
		r.Events = &v.events.checked
	}
	// A loss explains a definition that never came.
	if len(v.summary.Losses) == 0 {
		v.reportNamelessTypes()
		v.reportUndefinedSpaces()
	}
	r.Faults, r.Counts = v.faults.settle(v.summary.Origin.Traits, v.doubted)
	r.Snapshots, r.NotChecked, r.Garbled, r.Doubted = v.checked, v.notChecked(), v.garbled, v.doubted
	return r
}

func (v *checker) reportNamelessTypes() {
	for _, s := range v.checked {
		for _, nameless := range s.nameless {
			if !v.names.KnowsType(nameless.typ) {
				first := v.namelessTypes[nameless.typ]
				first.Snapshot = s.Number
				v.faults.add(first, "has a type that is not defined")
				v.faults.addUnlisted(unknownType, nameless.objects-1)
				s.Errors += nameless.objects
			}
		}
	}
}

func (v *checker) reportUndefinedSpaces() {
	for _, s := range v.checked {
		for _, b := range s.spaceless {
			if _, defined := v.names.Space(b.Space); !defined {
				fault := Fault{faultKey: faultKey{Address: b.Address, rule: undefinedSpace}, Snapshot: s.Number, InBlock: true, Block: b.Address}
				v.faults.add(fault, "is in space %d, which is never defined", b.Space)
				s.Errors++
			}
		}
	}
}

func (v *checker) notChecked() []string {
	texts := []string{}
	for _, check := range skippedChecks {
		if slices.ContainsFunc(v.checked, func(s *Snapshot) bool { return s.skipped&check.check != 0 }) {
			texts = append(texts, check.text)
		}
	}
	if v.events != nil {
		texts = append(texts, v.events.notChecked(v.summary)...)
	}
	return texts
}
