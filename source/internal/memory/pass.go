package memory

import "context"

// stretchBytes is about how much of a mapped dump a Pass keeps in memory.
const stretchBytes = 4 << 20

// A Pass is a process's memory, for a reader whose addresses mostly rise. It evicts what
// lies behind the reader, so that a dump of any size takes only a few MiB. Once its context
// has ended all memory is absent, which stops the reader even inside a huge array.
type Pass struct {
	ctx     context.Context
	process *Process
	kept    uint64 // the lowest address that has not been evicted
}

// Pass begins a pass at an address. Several may run at once.
func (p *Process) Pass(ctx context.Context, start uint64) *Pass { return &Pass{ctx, p, start} }

// At gives no more than a stretch, so that the reader comes back in time.
func (p *Pass) At(address uint64) []byte {
	if p.ctx.Err() != nil {
		return nil
	}
	if address >= p.kept && address-p.kept >= stretchBytes {
		p.EvictTo(address)
	}
	piece := p.process.At(address)
	return piece[:min(len(piece), stretchBytes)]
}

// EvictTo evicts what is left below an address. Call it at the end.
func (p *Pass) EvictTo(end uint64) {
	dump, isDump := p.process.Memory.(*segments)
	if !isDump || p.process.EvictFile == nil {
		return
	}
	for _, s := range dump.list[max(0, dump.floor(p.kept)):] {
		if s.address >= end {
			break
		}
		if from, to := max(p.kept, s.address), min(end, s.address+s.size); from < to {
			p.process.EvictFile(s.position+(from-s.address), to-from)
		}
	}
	p.kept = max(p.kept, end)
}
