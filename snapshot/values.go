package snapshot

// WithoutValues returns a sink that passes records on without what may be
// private: previews and the command line. No other record holds heap contents
// or file paths.
func WithoutValues(to Sink) Sink { return valueFilter{to} }

type valueFilter struct{ to Sink }

func (f valueFilter) Write(record Record) error {
	switch r := record.(type) {
	case Origin:
		r.CommandLine = ""
		return f.to.Write(r)
	case Annotations:
		kept := make(Annotations, 0, len(r))
		for _, annotation := range r {
			annotation.Preview, annotation.HasPreview = "", false
			if annotation.Flags != 0 || annotation.Name != "" || annotation.Caption != "" {
				kept = append(kept, annotation)
			}
		}
		return f.to.Write(kept)
	}
	return f.to.Write(record)
}
