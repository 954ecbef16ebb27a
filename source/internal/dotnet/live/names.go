package live

import (
	"cmp"
	"context"
	"io"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

// collect asks for a collection with a walk.
//
// Before .NET 10, the end of the session that asks forces a second collection. That
// moves the young objects, whose fields could then not be named. So there the session
// stays open until the walk has been translated.
func (s *session) collect(ctx context.Context, reading *procfs.Reading) error {
	var major int
	s.with(func(t *dotnet.Translator) {
		major = t.ReadTypes()
		t.Request(reading)
	})
	request := ipc.Request{Provider: dotnet.RuntimeProvider, Keywords: keywordCollect, BufferMB: 1}
	if major == 0 || major >= 10 {
		return s.target.aside(ctx, request, nil)
	}
	// If heapsnap is killed meanwhile, the runtime ends the session when it next writes to it.
	request.Keywords |= keywordCollections
	trace, err := s.target.client.Trace(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = trace.Close() }()
	defer context.AfterFunc(ctx, func() { _ = trace.Close() })()
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, trace)
		close(drained)
	}()
	if err := cmp.Or(s.catchUp(ctx), trace.Stop(ctx)); err != nil {
		return err
	}
	<-drained
	return nil
}

// sayIfNamesAreMissing tells, once, why a snapshot has only the names that events give.
func (s *session) sayIfNamesAreMissing(options Options) {
	var problem error
	s.with(func(t *dotnet.Translator) { problem = t.NamesProblem() })
	if problem == nil || s.saidNoNames {
		return
	}
	s.saidNoNames = true
	options.Say("recording without the names of fields: " + problem.Error())
	s.with(func(t *dotnet.Translator) {
		t.Note(snapshot.TopicSites, "The names of fields, and the types of statics, were not read: "+problem.Error()+".")
	})
}
