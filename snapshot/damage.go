package snapshot

import (
	"errors"
	"fmt"

	"github.com/heapsnap/heapsnap/internal/limit"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// damage is what a playback knows of the faults in its file.
type damage struct {
	// fault is the first since the last good section. Only the next good section
	// can tell whether it cost any record.
	fault       error
	faultOffset int64
	faults      int

	touched  bool // the open snapshot has lost something
	orphaned bool // the last object may be lost, so continued edges have no owner
}

const (
	snapshotDamaged = "a part of the file that holds this snapshot is damaged; use another snapshot, or an intact copy"
	snapshotCutOff  = "the file is cut off before the end of this snapshot; use an earlier one, or record again"
	repairAdvice    = "`heapsnap convert` writes what is intact to a clean file"
)

// passOver notes a chunk that cannot be read.
func (p *playback) passOver(offset int64, fault error) error {
	// What looked like a cut is better explained by whatever comes after it.
	if p.fault == nil || errors.Is(p.fault, errCutOff) {
		p.fault, p.faultOffset = fault, offset
	}
	// Without sections there is no telling where later records belong.
	p.faults++
	if p.faults > limit.DamagedFrames || p.header != nil && !p.header.GetSectioned() {
		return errStop
	}
	return nil
}

// doWithoutHeader goes by the signature where the Header is lost.
func (p *playback) doWithoutHeader(c *chunk) error {
	if p.signedVersion != formatVersion || c.section == nil {
		return errStop
	}
	p.header = &pb.Header{Sectioned: true}
	return p.reportDamage(c.offset)
}

func (p *playback) takeSection(c *chunk) error {
	section, at := c.section, &p.position
	switch {
	case section == nil:
		return p.passOver(c.offset, errors.New("a record lies outside a section"))
	case !p.canFollow(section):
		return p.passOver(c.offset, errors.New("a section is out of order"))
	case section.GetNumber() > p.sections+1:
		if err := p.resume(c); err != nil {
			return err
		}
	case section.GetSnapshots() != at.snapshots || section.GetInSnapshot() != at.inSnapshot:
		return p.passOver(c.offset, errors.New("a section names the wrong snapshot"))
	}
	p.sections, p.fault, p.indexed = section.GetNumber(), nil, false
	at.events, at.definitions = section.GetEvents(), section.GetDefinitions()
	return p.sendRecords(c)
}

// canFollow reports whether a section can come after the last one, given that
// others may be missing between them.
func (p *playback) canFollow(section *pb.Section) bool {
	at := &p.position
	reopens := section.GetInSnapshot() && section.GetSnapshots() == at.snapshots && !at.inSnapshot
	return section.GetNumber() > p.sections && !reopens &&
		at.snapshots <= section.GetSnapshots() && section.GetSnapshots() <= limit.Snapshots
}

// resume brings the sink to where a section starts, after others were lost.
func (p *playback) resume(c *chunk) error {
	section := c.section
	if err := p.reportDamage(c.offset); err != nil {
		return err
	}
	if err := p.reportMissing(section); err != nil {
		return err
	}
	p.partial, p.touched, p.orphaned = true, section.GetInSnapshot(), section.GetInSnapshot()
	return p.skipTo(section.GetSnapshots(), section.GetInSnapshot(), snapshotDamaged)
}

// skipTo sends the starts and ends that were lost, until so many snapshots have
// started, and the last of them is open or not.
func (p *playback) skipTo(snapshots uint32, open bool, reason string) error {
	at := &p.position
	for at.snapshots < snapshots || at.inSnapshot && !open {
		var next Record = SnapshotStart{Time: p.lastStart}
		if at.inSnapshot {
			next = SnapshotEnd{Incomplete: reason}
		}
		if _, err := at.advance(next); err != nil {
			return err
		}
		if err := p.to.Write(next); err != nil {
			return err
		}
	}
	return nil
}

func (p *playback) reportDamage(resumeOffset int64) error {
	if p.fault == nil {
		p.fault, p.faultOffset = errors.New("a piece is missing"), resumeOffset
	}
	p.faults++
	if p.faults > limit.DamagedFrames {
		return errStop
	}
	return p.report(LossDamaged, "the file is damaged at %s (%v); %s", p.place(p.faultOffset), p.fault, p.advice())
}

// reportMissing says what was lost apart from the contents of snapshots.
func (p *playback) reportMissing(next *pb.Section) error {
	if before := p.position.events; next.GetEvents() > before && !p.withoutEvents {
		err := p.report(LossEvents, "%d of the events were lost to damage in the file", next.GetEvents()-before)
		if err != nil {
			return err
		}
	}
	if next.GetDefinitions() > p.position.definitions {
		return p.report(LossEvents, "names or other definitions were lost to damage in the file")
	}
	return nil
}

func (p *playback) report(kind LossKind, format string, arguments ...any) error {
	text := cleanText(fmt.Sprintf(format, arguments...))
	return p.to.Write(Loss{Kind: kind, Text: text, InContainer: p.checksummed()})
}

// checksummed reports whether the records that were sent are known to be intact.
func (p *playback) checksummed() bool { return p.framed || p.header.GetSectioned() }

func (p *playback) advice() string {
	if p.checksummed() {
		return repairAdvice
	}
	return "copy or record it again"
}

// mend fits a record to what the sink has seen of a damaged snapshot.
func (p *playback) mend(record Record) Record {
	if !p.touched {
		return record
	}
	switch r := record.(type) {
	case SnapshotEnd:
		r.Incomplete = snapshotDamaged
		p.touched, p.orphaned = false, false
		return r
	case Objects:
		if p.orphaned {
			edges := int(r.Continued)
			take(&r.Targets, edges)
			take(&r.Kinds, edges)
			take(&r.Labels, edges)
			r.Continued, p.orphaned = 0, len(r.Addresses) == 0
		}
		return r
	}
	return record
}

// takeAfterEnd allows only an index, whose damage costs nothing.
func (p *playback) takeAfterEnd(c *chunk) error {
	switch {
	case c.kind == chunkFailure && p.checksummed():
		return nil
	case c.kind == chunkFailure:
		// An outer checksum comes last, and is the only one that the records had.
		return p.report(LossDamaged, "the file is damaged (%v); copy or record it again", c.fault)
	case p.framed && !p.indexed && c.kind != chunkRecords:
		p.indexed = c.kind == chunkIndex
		return p.passOver(c.offset, c.fault)
	}
	return p.stopAtExtraData(c.offset)
}

func (p *playback) stopAtExtraData(offset int64) error {
	err := p.report(LossDamaged, "more data follows the recording at %s, and was not read; "+
		"if files were joined, read each on its own", p.place(offset))
	return firstError(err, errStop)
}

// finish says why a file did not reach its End.
func (p *playback) finish() error {
	if p.ended {
		return nil
	}
	if p.header == nil {
		return p.unreadable()
	}
	reason := snapshotCutOff
	var err error
	if p.fault == nil || errors.Is(p.fault, errCutOff) {
		err = p.report(LossCutOff, "the file is cut off before its end; %s", p.advice())
	} else {
		reason = snapshotDamaged
		err = p.report(LossDamaged, "the file is damaged at %s (%v), and nothing after that could be read; %s",
			p.place(p.faultOffset), p.fault, p.advice())
	}
	if err != nil {
		return err
	}
	var snapshots uint32
	if index := p.index(); index != nil {
		snapshots = uint32(len(index.summary.Snapshots))
	}
	return p.skipTo(snapshots, false, reason)
}

func (p *playback) unreadable() error {
	switch {
	case p.signedVersion > formatVersion:
		return checkVersion(p.signedVersion)
	case p.fault == nil || errors.Is(p.fault, errCutOff):
		return errors.New("the file is cut off before the end of its header; copy or record it again")
	}
	return fmt.Errorf("the file is damaged in its header (%w); copy or record it again", p.fault)
}
