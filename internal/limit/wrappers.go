package limit

// The bounds on compressed streams and archives. Each holds for one file on
// disk, or for standard input, with all that is nested inside it.
const (
	// Nesting is the most wrappers around a capture. A tar.gz counts as two.
	Nesting = 8
	// Members is the most files in archives.
	Members = 1 << 20
	// An input may unpack to FreeExpansion bytes, and to Expansion more for each
	// byte of its own. One layer of gzip cannot reach that.
	FreeExpansion = 1 << 30
	Expansion     = 2000
	// ZstdWindow is the most history that a zstd wrapper may ask for. The zstd
	// program stops at the same size.
	ZstdWindow = 128 << 20
)
