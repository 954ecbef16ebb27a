package export

import "time"

// The rows of the Parquet tables, which docs/export.md describes. An optional
// column that is no pointer is null where it is zero.

// Key begins every row. It is exported only because the Parquet library embeds
// no other kind of struct.
type Key struct {
	Recording string `parquet:"recording_id,dict"`
	Snapshot  int32  `parquet:"snapshot,optional"`
}

type snapshotRow struct {
	Key
	Label       string     `parquet:"label,optional"`
	Time        *int64     `parquet:"time_ns,optional"`
	Complete    bool       `parquet:"complete"`
	Shutdown    bool       `parquet:"shutdown"`
	Objects     int64      `parquet:"objects"`
	Bytes       int64      `parquet:"bytes"`
	Pins        int64      `parquet:"pins"`
	Runtime     string     `parquet:"runtime"`
	Version     string     `parquet:"version,optional"`
	OS          string     `parquet:"os,optional"`
	Arch        string     `parquet:"arch,optional"`
	PID         int64      `parquet:"pid,optional"`
	CommandLine string     `parquet:"command_line,optional"`
	Started     *time.Time `parquet:"started,optional,timestamp(microsecond)"`
}

type blockRow struct {
	Key
	Address   uint64 `parquet:"address"`
	Reserved  int64  `parquet:"reserved"`
	Used      int64  `parquet:"used"`
	Space     string `parquet:"space,optional,dict"`
	Policy    string `parquet:"policy,optional,dict"`
	SlotSize  int64  `parquet:"slot_size,optional"`
	Estimated bool   `parquet:"estimated"`
}

type objectRow struct {
	Key
	Address   uint64 `parquet:"address,delta"`
	Size      int64  `parquet:"size"`
	Type      string `parquet:"type,dict"`
	Pinned    bool   `parquet:"pinned"`
	Literal   bool   `parquet:"literal"`
	Immutable bool   `parquet:"immutable"`
	Hidden    bool   `parquet:"hidden"`
	Code      bool   `parquet:"code"`
	Permanent bool   `parquet:"permanent"`
	Name      string `parquet:"name,optional"`
}

type edgeRow struct {
	Key
	Source uint64 `parquet:"source,delta"`
	Target uint64 `parquet:"target,delta"`
	Kind   string `parquet:"kind,dict"`
	Field  string `parquet:"field,optional,dict"`
	Offset *int64 `parquet:"byte_offset,optional"`
	Index  *int64 `parquet:"element,optional"`
}

type rootRow struct {
	Key
	Address  uint64 `parquet:"address"`
	Interior bool   `parquet:"interior"`
	Kind     string `parquet:"kind,dict"`
	Name     string `parquet:"name,optional,dict"`
	Thread   string `parquet:"thread,optional,dict"`
}

type pinRow struct {
	Key
	Address    uint64   `parquet:"address"`
	Type       string   `parquet:"type,optional,dict"`
	Size       int64    `parquet:"size,optional"`
	Kind       string   `parquet:"kind,dict"`
	Runtime    bool     `parquet:"runtime_pin"`
	Literal    bool     `parquet:"literal"`
	Value      *string  `parquet:"value,optional"`
	Site       string   `parquet:"site,optional,dict"`
	Stack      []string `parquet:"stack,list" parquet-element:",dict"`
	Thread     string   `parquet:"thread,optional,dict"`
	Age        *int64   `parquet:"age_ns,optional"`
	AgeAtLeast bool     `parquet:"age_at_least"`
	ID         uint64   `parquet:"pin_id,optional"`
	Handle     uint64   `parquet:"handle,optional"`
}

type eventRow struct {
	Key
	Sequence   int64  `parquet:"sequence,delta"`
	Time       *int64 `parquet:"time_ns,optional"`
	Kind       string `parquet:"kind,dict"`
	ID         *int64 `parquet:"id,optional"`
	Address    uint64 `parquet:"address,optional"`
	To         uint64 `parquet:"to_address,optional"`
	Size       *int64 `parquet:"size,optional"`
	Space      string `parquet:"space,optional,dict"`
	Generation *int64 `parquet:"generation,optional"`
	PinKind    string `parquet:"pin_kind,optional,dict"`
	Handle     uint64 `parquet:"handle,optional"`
	Name       string `parquet:"name,optional,dict"`
	Site       string `parquet:"site,optional,dict"`
	Thread     string `parquet:"thread,optional,dict"`
	Derived    bool   `parquet:"derived"`
	Runtime    bool   `parquet:"runtime_pin"`
	Concurrent bool   `parquet:"concurrent"`
	Compacted  bool   `parquet:"compacted"`
}
