package snapshot

import (
	"time"

	"github.com/heapsnap/heapsnap/internal/lists"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

func originToWire(o Origin) *pb.Origin {
	wire := &pb.Origin{
		Runtime: o.Runtime, Version: o.Version, Details: o.Details, Os: o.OS, Arch: o.Arch,
		CommandLine: o.CommandLine, Pid: o.PID, Traits: uint32(o.Traits), HeapLimit: o.HeapLimit, Duration: int64(o.Duration),
	}
	if e := o.Ending; e != (Ending{}) {
		wire.Ending = &pb.Ending{Kind: pb.EndingKind(e.Kind), ExitCode: e.ExitCode, Signal: e.Signal}
	}
	if !o.Started.IsZero() {
		wire.Started = &pb.WallClock{Seconds: o.Started.Unix(), Nanoseconds: uint32(o.Started.Nanosecond())}
	}
	return wire
}

func originFromWire(o *pb.Origin) Origin {
	origin := Origin{
		Runtime: o.GetRuntime(), Version: o.GetVersion(), Details: o.GetDetails(), OS: o.GetOs(), Arch: o.GetArch(),
		CommandLine: o.GetCommandLine(), PID: o.GetPid(), Traits: Traits(o.GetTraits()),
		HeapLimit: o.GetHeapLimit(), Duration: time.Duration(o.GetDuration()),
	}
	if e := o.GetEnding(); e != nil {
		origin.Ending = Ending{Kind: enumFromWire[EndingKind](e.GetKind()), ExitCode: e.GetExitCode(), Signal: e.GetSignal()}
	}
	if started := o.GetStarted(); started != nil {
		origin.Started = time.Unix(started.GetSeconds(), int64(started.GetNanoseconds())).UTC()
	}
	return origin
}

func stackToWire(s Stack) *pb.Stack {
	return &pb.Stack{Id: uint32(s.ID), Frames: lists.Map(s.Frames, func(id SymbolID) uint32 { return uint32(id) })}
}

func stackFromWire(s *pb.Stack) Stack {
	return Stack{ID: StackID(s.GetId()), Frames: lists.Map(s.GetFrames(), func(id uint32) SymbolID { return SymbolID(id) })}
}

func rememberedToWire(objects Remembered) *pb.Remembered {
	var before Address
	return &pb.Remembered{AddressDeltas: lists.Map(objects, func(object Address) int64 {
		delta := int64(object - before)
		before = object
		return delta
	})}
}

func rememberedFromWire(r *pb.Remembered) Remembered {
	var object Address
	return lists.Map(r.GetAddressDeltas(), func(delta int64) Address {
		object += Address(delta)
		return object
	})
}

func noteToWire(n Note) *pb.Note {
	return &pb.Note{Topic: pb.Topic(n.Topic), Text: n.Text}
}

func noteFromWire(n *pb.Note) Note {
	return Note{Topic: enumFromWire[Topic](n.GetTopic()), Text: n.GetText()}
}

func lossToWire(l Loss) *pb.Loss {
	return &pb.Loss{Kind: kindToWire[pb.LossKind](l.Kind), Text: l.Text, InContainer: l.InContainer}
}

func lossFromWire(l *pb.Loss) Loss {
	return Loss{Kind: kindFromWire[LossKind](l.GetKind()), Text: l.GetText(), InContainer: l.GetInContainer()}
}

func spaceToWire(s Space) *pb.Space {
	return &pb.Space{
		Id: uint32(s.ID), Name: s.Name, Policy: policyToWire(s.Policy), Young: s.Young,
		Estimated: s.Estimated, Alignment: s.Alignment, MinGap: s.MinGap, BlockHeader: s.BlockHeader, Refilled: s.Refilled,
	}
}

func policyToWire(p Policy) pb.Policy {
	if p == PolicyUnknown {
		return pb.Policy_POLICY_UNSPECIFIED
	}
	return kindToWire[pb.Policy](p)
}

func spaceFromWire(s *pb.Space) Space {
	return Space{
		ID: SpaceID(s.GetId()), Name: s.GetName(), Policy: kindFromWire[Policy](s.GetPolicy()),
		Young: s.GetYoung(), Estimated: s.GetEstimated(), Alignment: s.GetAlignment(), MinGap: s.GetMinGap(),
		BlockHeader: s.GetBlockHeader(), Refilled: s.GetRefilled(),
	}
}

func typeToWire(t Type) *pb.Type {
	return &pb.Type{Id: uint32(t.ID), Name: t.Name, Framework: t.Framework, Role: pb.Role(t.Role)}
}

func typeFromWire(t *pb.Type) Type {
	role := enumFromWire[Role](t.GetRole())
	if int(role) >= len(roleNames) {
		role = RoleNone
	}
	return Type{ID: TypeID(t.GetId()), Name: t.GetName(), Framework: t.GetFramework(), Role: role}
}

func symbolToWire(s Symbol) *pb.Symbol {
	return &pb.Symbol{
		Id: uint32(s.ID), Text: s.Text, Address: uint64(s.Address), Plumbing: s.Plumbing,
		Framework: s.Framework, File: s.File, Line: s.Line,
	}
}

func symbolFromWire(s *pb.Symbol) Symbol {
	return Symbol{
		ID: SymbolID(s.GetId()), Text: s.GetText(), Address: Address(s.GetAddress()), Plumbing: s.GetPlumbing(),
		Framework: s.GetFramework(), File: s.GetFile(), Line: s.GetLine(),
	}
}

func threadToWire(t Thread) *pb.Thread {
	return &pb.Thread{Id: uint64(t.ID), Name: t.Name}
}

func threadFromWire(t *pb.Thread) Thread {
	return Thread{ID: ThreadID(t.GetId()), Name: t.GetName()}
}

func snapshotStartToWire(s SnapshotStart) *pb.SnapshotStart {
	return &pb.SnapshotStart{Time: int64(s.Time), Label: s.Label}
}

func snapshotStartFromWire(s *pb.SnapshotStart) SnapshotStart {
	return SnapshotStart{Time: time.Duration(s.GetTime()), Label: s.GetLabel()}
}

func snapshotEndToWire(s SnapshotEnd) *pb.SnapshotEnd {
	return &pb.SnapshotEnd{
		Incomplete: s.Incomplete, Shutdown: s.Shutdown, NoBlocks: s.NoBlocks, HasRemembered: s.HasRemembered,
		After: pb.Aftermath(s.After),
	}
}

func snapshotEndFromWire(s *pb.SnapshotEnd) SnapshotEnd {
	return SnapshotEnd{
		Incomplete: s.GetIncomplete(), Shutdown: s.GetShutdown(), NoBlocks: s.GetNoBlocks(),
		HasRemembered: s.GetHasRemembered(), After: enumFromWire[Aftermath](s.GetAfter()),
	}
}

func blockToWire(b Block) *pb.Block {
	return &pb.Block{
		Address: uint64(b.Address), Reserved: b.Reserved, Used: b.Used, Space: uint32(b.Space),
		SlotSize: b.SlotSize, Heap: b.Heap, Rank: b.Rank, Committed: b.Committed,
	}
}

func blockFromWire(b *pb.Block) Block {
	return Block{
		Address: Address(b.GetAddress()), Reserved: b.GetReserved(), Used: b.GetUsed(),
		Space: SpaceID(b.GetSpace()), SlotSize: b.GetSlotSize(), Heap: b.GetHeap(), Rank: b.GetRank(), Committed: b.GetCommitted(),
	}
}

func linkToWire(l Link) *pb.Link {
	return &pb.Link{
		From: uint64(l.From), To: uint64(l.To), Kind: kindToWire[pb.EdgeKind](l.Kind), Label: uint32(l.Label),
	}
}

func linkFromWire(l *pb.Link) Link {
	return Link{
		From: Address(l.GetFrom()), To: Address(l.GetTo()), Kind: kindFromWire[EdgeKind](l.GetKind()),
		Label: Label(l.GetLabel()),
	}
}

func rootToWire(r Root) *pb.Root {
	return &pb.Root{
		Object: uint64(r.Object), Kind: kindToWire[pb.OwnerKind](r.Kind), Interior: r.Interior,
		Name: uint32(r.Name), Thread: uint64(r.Thread), Conservative: r.Conservative, MayPin: r.MayPin,
	}
}

func rootFromWire(r *pb.Root) Root {
	return Root{
		Object: Address(r.GetObject()), Kind: kindFromWire[OwnerKind](r.GetKind()), Interior: r.GetInterior(),
		Name: SymbolID(r.GetName()), Thread: ThreadID(r.GetThread()), Conservative: r.GetConservative(), MayPin: r.GetMayPin(),
	}
}

func pinToWire(p Pin) *pb.Pin {
	return &pb.Pin{
		Object: uint64(p.Object), Kind: kindToWire[pb.PinKind](p.Kind), Runtime: p.Runtime,
		Timing: pb.Timing(p.Timing), Stack: uint32(p.Stack), Since: int64(p.Since), Id: uint64(p.ID),
		Handle: p.Handle, Thread: uint64(p.Thread), Operation: pb.Operation(p.Operation), Awaiter: uint32(p.Awaiter),
	}
}

func pinFromWire(p *pb.Pin) Pin {
	return Pin{
		Object: Address(p.GetObject()), Kind: kindFromWire[PinKind](p.GetKind()), Runtime: p.GetRuntime(),
		Timing: enumFromWire[Timing](p.GetTiming()), Stack: StackID(p.GetStack()),
		Since: time.Duration(p.GetSince()), ID: PinID(p.GetId()), Handle: p.GetHandle(),
		Thread: ThreadID(p.GetThread()), Operation: enumFromWire[Operation](p.GetOperation()), Awaiter: SymbolID(p.GetAwaiter()),
	}
}

func annotationToWire(a Annotation) *pb.Annotation {
	return &pb.Annotation{
		Object: uint64(a.Object), Flags: uint32(a.Flags), Name: a.Name, Kind: kindToWire[pb.OwnerKind](a.Kind),
		Preview: a.Preview, HasPreview: a.HasPreview, Uninstalled: a.Uninstalled, Caption: a.Caption,
	}
}

func annotationFromWire(a *pb.Annotation) Annotation {
	return Annotation{
		Object: Address(a.GetObject()), Flags: Flags(a.GetFlags()), Name: a.GetName(),
		Kind: kindFromWire[OwnerKind](a.GetKind()), Preview: a.GetPreview(), HasPreview: a.GetHasPreview(),
		Uninstalled: a.GetUninstalled(), Caption: a.GetCaption(),
	}
}

func figureToWire(f Figure) *pb.Figure {
	return &pb.Figure{
		Kind: kindToWire[pb.FigureKind](f.Kind), Space: uint32(f.Space), Value: f.Value, Slack: f.Slack,
	}
}

func figureFromWire(f *pb.Figure) Figure {
	return Figure{
		Kind: kindFromWire[FigureKind](f.GetKind()), Space: SpaceID(f.GetSpace()), Value: f.GetValue(),
		Slack: f.GetSlack(),
	}
}

func problemToWire(p Problem) *pb.Problem {
	return &pb.Problem{
		Kind: p.Kind, Address: uint64(p.Address), Text: p.Text, Warning: p.Warning, InRoots: p.InRoots,
	}
}

func problemFromWire(p *pb.Problem) Problem {
	return Problem{
		Kind: p.GetKind(), Address: Address(p.GetAddress()), Text: p.GetText(), Warning: p.GetWarning(),
		InRoots: p.GetInRoots(),
	}
}
