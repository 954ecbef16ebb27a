package dump

import (
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
	"github.com/heapsnap/heapsnap/source/internal/memory"
)

// Values reads the inside of the object at an address. It reads the types again, but
// does not walk the heap.
func Values(file []byte, object snapshot.Address, limits snapshot.ValueLimits, options Options) (values snapshot.Values, err error) {
	err = memory.Guard(func() error {
		process, err := open(file)
		if err != nil {
			return err
		}
		images := memory.Fill(process, options.Assemblies)
		defer images.Close()
		runtime, err := clr.Find(process, images)
		if err != nil {
			return refusal(err, process)
		}
		if err := runtime.LoadTypes(); err != nil {
			return refusal(err, process)
		}
		cursor := runtime.Cursor(process.Memory)
		o, err := cursor.Object(uint64(object))
		if err != nil {
			return err
		}
		values, err = cursor.Values(o, limits)
		return err
	})
	return values, err
}
