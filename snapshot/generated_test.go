package snapshot_test

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// The Writer encodes objects and events by hand, for speed. These tests hold it
// against the code that is generated from the schema.

// decodeGenerated keeps only what the schema defines. It also takes the sections
// away, because their checksums depend on the order of fields.
func decodeGenerated(t fataler, plain []byte) *pb.File {
	t.Helper()
	file := new(pb.File)
	must(t, proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(plain, file))
	if size := proto.Size(file); size != len(plain) {
		t.Fatal("the schema accounts for", size, "of", len(plain), "bytes")
	}
	file.Records = slices.DeleteFunc(file.Records, func(r *pb.Record) bool { return r.GetSection() != nil })
	file.Records[0].GetHeader().Sectioned = false
	return file
}

func TestGeneratedCodeLosesNothingThatIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawStream(t)
		text, err := prototext.Marshal(decodeGenerated(t, decompress(t, write(t, records...))))
		must(t, err)
		got := read(t, pipe(fromText(t, string(text))))
		if diff := difference(capture(t, records...).Records, got.Records); diff != "" {
			t.Fatalf("(-written +read):\n%s", diff)
		}
	})
}

func TestGeneratedCodeFindsEachValueInItsField(t *testing.T) {
	original := fromText(t, everyRecord)
	want := decodeGenerated(t, original).GetRecords()
	got := decodeGenerated(t, decompress(t, write(t, read(t, pipe(original)).Records...))).GetRecords()
	if len(got) != len(want) {
		t.Fatalf("%d records, want %d", len(got), len(want))
	}
	for i := range want {
		if !proto.Equal(withoutTargets(got[i]), withoutTargets(want[i])) {
			t.Errorf("the Writer gives\n%v\nwant\n%v", got[i], want[i])
		}
	}
}

// withoutTargets clears what a producer may encode in several ways. The Reader
// checks those columns, and TestColumnsMeanWhatTheSchemaSays checks the Reader.
func withoutTargets(record *pb.Record) *pb.Record {
	if o := record.GetObjects(); o != nil {
		o.Unit, o.TargetDeltas, o.TargetBases, o.FarTargets = max(o.Unit, 1), nil, nil, nil
	}
	return record
}
