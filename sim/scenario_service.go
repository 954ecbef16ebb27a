package sim

import "time"

// A service answers requests. For each it lends a buffer to a native library,
// and leaves some garbage and a cache entry.
type service struct {
	*Machine
	bytes, text Type
	results     *cache
}

const (
	serviceBuffer  = 2 << 10
	serviceGarbage = 16 << 10
)

// A nativeCall is a method and the foreign function that it calls.
type nativeCall struct{ method, function string }

var nativeCalls = []nativeCall{
	{"Compressor.Deflate", "deflate"},
	{"Hasher.Update", "SHA256_Update"},
	{"Journal.Append", "write"},
	{"Thumbnails.Decode", "png_read_row"},
	{"Store.Bind", "sqlite3_bind_blob"},
	{"Cipher.Encrypt", "EVP_EncryptUpdate"},
}

func newService(m *Machine) *service {
	s := &service{Machine: m, bytes: m.Type("System.Byte[]"), text: m.Type("System.String")}
	s.results = newCache(m, "Service.Results", 500, s.text)
	return s
}

// serve handles one request, running lend in the method that makes the call.
func (s *service) serve(native nativeCall, lend func()) {
	s.Sleep(10 * time.Millisecond)
	s.In("Service.Handle", func() {
		churn(s.Machine, s.text, serviceGarbage)
		s.results.replaceOne()
		s.In(native.method, lend)
	})
}

// callPinned lends a new buffer as one should, and returns the pin to release.
func (s *service) callPinned(native nativeCall, meanwhile func(*Call)) *Pin {
	buffer := s.NewBytes(s.bytes, serviceBuffer)
	pin := s.Pin(buffer)
	call := s.Call(native.function, buffer)
	s.Sleep(200 * time.Microsecond)
	meanwhile(call)
	call.Return()
	return pin
}

// otherWork stands for the threads that allocate while a call is under way.
func (s *service) otherWork(*Call) { churn(s.Machine, s.text, serviceGarbage/4) }

func steady(f *form) func(*Machine) {
	requests := f.count("requests", 4000, 0, 1_000_000_000, "requests to serve")
	snapshots := f.snapshots()
	return func(m *Machine) {
		s := newService(m)
		inPhases(m, requests, snapshots, "requests", func(int) {
			native := pick(m, nativeCalls)
			s.serve(native, func() { s.callPinned(native, s.otherWork).Release() })
		})
	}
}

func handleLeak(f *form) func(*Machine) {
	requests := f.count("requests", 4000, 0, 1_000_000_000, "requests to serve")
	failures := f.count("failures", 25, 0, 100, "percent of one site's calls that fail and leak their pin")
	snapshots := f.snapshots()
	return func(m *Machine) {
		s := newService(m)
		inPhases(m, requests, snapshots, "requests", func(int) {
			native := pick(m, nativeCalls)
			s.serve(native, func() {
				pin := s.callPinned(native, s.otherWork)
				if native.method == "Thumbnails.Decode" && m.Rand().IntN(100) < failures {
					return
				}
				pin.Release()
			})
		})
	}
}
