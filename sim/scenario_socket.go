package sim

import (
	"fmt"
	"time"
)

const (
	// poolChunk is how many buffers a pool adds at a time.
	poolChunk = 128
	// One request in uploadEvery is an upload, which is read into one large array.
	uploadEvery = 500
)

type serverSettings struct {
	pool                             string
	connections, requests, snapshots int
	buffer, garbage, upload          int
}

// A server keeps one read pending on every connection. A few connections are
// busy and most are idle, so most reads outlast many collections.
type server struct {
	*Machine
	serverSettings
	bytes, text, chunk, buffers Type

	table     Object
	reads     []read
	lastChunk Object
	spare     []Object // the pool's unused buffers
	slab      Object
}

type read struct {
	call *Call
	pin  *Pin // nil where the buffer is pinned for good
}

func socketServer(f *form) func(*Machine) {
	settings := serverSettings{
		pool:        f.choice("pool", "none", "source of buffers", "none", "pinned", "slab", "on-use"),
		connections: f.count("connections", 500, 1, 10_000_000, "connections, each with a read pending"),
		requests:    f.count("requests", 4000, 0, 1_000_000_000, "requests to serve"),
		buffer:      f.length("buffer", 4<<10, 1, "size of a read's buffer"),
		garbage:     f.length("garbage", 32<<10, 0, "garbage that a request leaves"),
		upload:      f.length("upload", 1<<20, 0, fmt.Sprintf("size of the array that every %dth request needs", uploadEvery)),
		snapshots:   f.snapshots(),
	}
	if settings.pool == "slab" && settings.connections > maxObjectBytes/settings.buffer {
		f.refuse("pool", "slab", "fewer connections or a smaller buffer, so that the slab fits in 1GiB")
	}
	return func(m *Machine) {
		s := &server{
			Machine: m, serverSettings: settings, reads: make([]read, settings.connections),
			bytes: m.Type("System.Byte[]"), text: m.Type("System.String"),
			chunk: m.Type("BufferPool.Chunk", "buffers", "previous"), buffers: m.Type("System.Byte[][]"),
		}
		m.In("Server.Run", s.run)
	}
}

func (s *server) run() {
	s.In("Server.Start", s.start)
	sessions := newCache(s.Machine, "Server.Sessions", 1000, s.text)
	connection := s.Type("Connection", "buffer", "peer")
	for i := range s.connections {
		s.In("Server.Accept", func() {
			s.Set(s.table, i, s.New(connection))
			s.Set(s.Get(s.table, i), 1, s.NewBytes(s.text, 40))
			churn(s.Machine, s.text, s.garbage)
			s.beginRead(i)
		})
		s.Sleep(time.Millisecond)
	}
	inPhases(s.Machine, s.requests, s.serverSettings.snapshots, "requests", func(request int) {
		s.Sleep(15 * time.Millisecond)
		s.In("Connection.OnReceived", func() {
			i := skewed(s.Machine, s.connections)
			s.endRead(i)
			churn(s.Machine, s.text, s.garbage)
			if request%uploadEvery == uploadEvery-1 {
				s.In("Connection.ReadUpload", func() { s.Garbage(s.bytes, 1, s.upload) })
			}
			sessions.replaceOne()
			s.beginRead(i)
		})
	})
}

func (s *server) start() {
	s.table = s.NewArray(s.Type("Connection[]"), s.connections)
	s.SetStatic("Server.Connections", s.table)
	switch s.pool {
	case "slab":
		s.In("Slab..ctor", func() { s.slab = s.NewPinned(s.bytes, s.connections*s.buffer) })
		s.SetStatic("Slab.Shared", s.slab)
	case "pinned":
		s.growPool(poolChunk)
	case "on-use":
		s.growPool(s.connections)
	}
}

// growPool allocates buffers together, and has a compaction pack them before
// any is pinned.
func (s *server) growPool(count int) {
	s.In("BufferPool.Grow", func() {
		s.Collect()
		chunk, buffers := s.New(s.chunk), s.NewArray(s.buffers, count)
		s.Set(chunk, 0, buffers)
		s.Set(chunk, 1, s.lastChunk)
		s.SetStatic("BufferPool.Chunks", chunk)
		s.lastChunk = chunk
		for i := range count {
			s.spare = append(s.spare, s.NewBytes(s.bytes, s.buffer))
			s.Set(buffers, i, s.spare[i])
		}
		s.Collect()
		if s.pool == "pinned" {
			for _, buffer := range s.spare {
				s.Pin(buffer)
			}
		}
	})
}

func (s *server) takeBuffer() Object {
	switch s.pool {
	case "none":
		return s.NewBytes(s.bytes, s.buffer)
	case "slab":
		return s.slab
	}
	if len(s.spare) == 0 {
		s.growPool(poolChunk)
	}
	last := len(s.spare) - 1
	buffer := s.spare[last]
	s.spare = s.spare[:last]
	return buffer
}

func (s *server) beginRead(i int) {
	s.In("Connection.BeginRead", func() {
		buffer := s.takeBuffer()
		s.Set(s.Get(s.table, i), 0, buffer)
		s.Through("System.Net.Sockets.Socket.ReceiveAsync", func() {
			if s.pool == "none" || s.pool == "on-use" {
				s.reads[i].pin = s.Pin(buffer)
			}
			s.reads[i].call = s.Call("recv", buffer)
		})
	})
}

func (s *server) endRead(i int) {
	s.reads[i].call.Return()
	if pin := s.reads[i].pin; pin != nil {
		pin.Release()
	}
	if s.pool == "pinned" || s.pool == "on-use" {
		s.spare = append(s.spare, s.Get(s.Get(s.table, i), 0))
	}
}
