package live

import (
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

func TestAWarningComesOnlyIfTheWalkMayNotFit(t *testing.T) {
	const mb = 1_000_000
	limited := func(limit, usage uint64) procfs.Container {
		return procfs.Container{Limit: limit * mb, Usage: usage * mb}
	}
	for _, c := range []struct {
		room headroom
		want string
	}{
		{headroom{used: 300 * mb, heap: 250 * mb, buffer: 1000 * mb}, ""},
		{headroom{used: 300 * mb, heap: 250 * mb, buffer: 1000 * mb, container: limited(550, 290)}, ""},
		{headroom{used: 300 * mb, heap: 250 * mb, buffer: 100 * mb, container: limited(500, 290)}, ""},
		{
			headroom{used: 300 * mb, heap: 250 * mb, buffer: 1000 * mb, container: limited(500, 290)},
			"add 250 MB to the 300 MB in use, which would pass its container's limit of 500 MB",
		},
		{headroom{used: 300 * mb, heap: 250 * mb, buffer: 1000 * mb, container: limited(550, 400)}, "--buffer-mb 71,"},
		{headroom{used: 300 * mb, heap: 250 * mb, buffer: 1000 * mb, heapLimit: 280 * mb}, "its heap limit of 280 MB"},
	} {
		if got := c.room.warning(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v gives %q, want %q", c.room, got, c.want)
		}
	}
}
