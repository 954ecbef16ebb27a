package snapshot

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/internal/limit"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// The layout of a file, which docs/format.md explains:
//
//	skippable frame   signature, version
//	zstd frame        Header
//	zstd frame ...    Section, records
//	zstd frame        Section, records, End
//	skippable frame   Index, checksum, length, indexTrailer
const (
	formatVersion = 1
	headerMagic   = "heapsnap"

	signature     = "\x58\x2a\x4d\x18\x0c\x00\x00\x00HEAPSNAP"
	signatureSize = len(signature) + 4
	indexTrailer  = "HEAPSIDX"

	zstdMagic       = "\x28\xb5\x2f\xfd"
	paddingMagic    = "\x59\x2a\x4d\x18"
	indexMagic      = "\x5a\x2a\x4d\x18"
	skippableHeader = 8
)

// Detect reports whether a file that starts with these bytes is a .heapsnap
// file, of any version, as it was written or decompressed. It wants at least 64
// bytes of a file that has so many.
func Detect(head []byte) bool { return startsWithSignature(head) || startsWithHeader(head) }

// startsWithSignature forgives a damaged signature, since that holds nothing
// that the Header does not.
func startsWithSignature(head []byte) bool {
	matches := 0
	for i := range min(len(head), len(signature)) {
		if head[i] == signature[i] {
			matches++
		}
	}
	if matches >= len(signature)-2 || matches == len(head) && matches >= len(zstdMagic) {
		return true
	}
	// The Header's frame is too short to be compressed, so its magic shows.
	const frameHeaderSize = 9
	frame := head[min(len(head), signatureSize):]
	return bytes.HasPrefix(frame, []byte(zstdMagic)) && startsWithHeader(frame[min(len(frame), frameHeaderSize):])
}

// startsWithHeader looks for File.records, Record.header and Header.magic. Each
// is field 1 of the one before.
func startsWithHeader(head []byte) bool {
	for range 3 {
		if len(head) == 0 || head[0] != recordTag {
			return false
		}
		_, n := protowire.ConsumeVarint(head[1:])
		if n < 0 {
			return false
		}
		head = head[1+n:]
	}
	return bytes.HasPrefix(head, []byte(headerMagic))
}

func isSkippable(frame []byte) bool {
	return len(frame) >= 4 && frame[0]&0xf0 == 0x50 && string(frame[1:4]) == indexMagic[1:]
}

func appendSkippable(file []byte, magic string, payload []byte) []byte {
	file = binary.LittleEndian.AppendUint32(append(file, magic...), uint32(len(payload)))
	return append(file, payload...)
}

func checksum(pieces ...[]byte) (sum uint32) {
	for _, piece := range pieces {
		sum = crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), piece)
	}
	return sum
}

func sectionChecksum(s *pb.Section, records []byte) uint32 {
	var place []byte
	for _, value := range []uint64{
		s.GetNumber(), uint64(s.GetSnapshots()), protowire.EncodeBool(s.GetInSnapshot()), s.GetEvents(), s.GetDefinitions(),
	} {
		place = binary.LittleEndian.AppendUint64(place, value)
	}
	return checksum(place, records)
}

// The compressor and decompressor are shared, because they are costly to make
// and keep nothing from one frame to the next.
var (
	compressor = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(bulk.Workers()), zstd.WithWindowSize(1<<20))
	})
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(bulk.Workers()), zstd.WithDecoderMaxMemory(limit.FrameBytes))
	})
)

func decompress(frame, into []byte) ([]byte, error) {
	decoder, err := decompressor()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(frame, into[:0])
}
