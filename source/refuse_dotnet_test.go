package source

import (
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/gcdumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var etl = "\x00\x00\x01\x00" + strings.Repeat("\x00", 68) + "\x02\x00\x02\xc0\x7e\x01\x00\x00"

func TestOtherDotnetFilesAreRefusedByName(t *testing.T) {
	const serialized = "\x14\x00\x00\x00!FastSerialization.1\x04\x04\x01\x03\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00"
	session := []entry{{"[Content_Types].xml", []byte("<Types/>")}, {"metadata.xml", []byte("<Package/>")}, {"1/sc.user_aux.etl", []byte(etl)}}
	for data, parts := range map[string][]string{
		etl:                  {"file: is an ETL trace", "PerfView", "dotnet-gcdump collect"},
		serialized + "Trace": {"file: is a .netperf trace", "heapsnap record dotnet"},
		serialized + "Microsoft.DotNet.Runtime.EventPipeFile":      {"file: is a .netperf trace"},
		serialized + "Microsoft.Diagnostics.Tracing.Etlx.TraceLog": {"file: is an .etlx file", ".nettrace itself"},
		serialized + "GCHe":                         {"file: starts like a .gcdump", "cut off"},
		"Nettrace\x00\x00\x00\x00\x06\x00\x00\x00":  {"file: nettrace version 6", "heapsnap record dotnet"},
		"\xfd7zXZ\x00":                              {"file: is packed with xz", "xz -dk"},
		string(zipped(entry{"a.etl", []byte(etl)})): {"file::a.etl: is an ETL trace"},
		string(zipped(session...)):                  {"file: is a Visual Studio .diagsession with no .gcdump inside", "Memory Usage"},
	} {
		inFolderWith(t, entry{"file", []byte(data)})
		in, err := Open("file", Options{})
		if err == nil {
			err = in.Send(t.Context(), heaptest.NewCapture())
			_ = in.Close()
		}
		wantError(t, err, parts...)
	}

	heap := gcdumptest.New()
	heap.Hold("[local vars]", heap.Object("App.Order", 0x1000, 24))
	in, err := Open("-", piped(zipped(append(session, entry{"2/snapshot.gcdump", heap.Bytes()})...)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = in.Close() }()
	c := heaptest.NewCapture()
	if err := in.Send(t.Context(), c); err != nil || in.Format != "gcdump" || len(c.Heaps[0].Objects) != 1 {
		t.Errorf("a .diagsession with a .gcdump: %v, %+v", err, c.Snapshots)
	}
}
