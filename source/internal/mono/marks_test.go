package mono

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/monotest"
)

const programInSystem = `
using System.Runtime.InteropServices;
namespace System.Shop {
	class Cart<T> {
		public class Line { public Line() { GCHandle.Alloc(new byte[10], GCHandleType.Pinned); } }
	}
	static class Program {
		static object kept;
		static void Main() { kept = new Cart<int>.Line(); GC.Collect(); }
	}
}`

func TestAProgramInTheFrameworksNamespaceIsStillTheApplication(t *testing.T) {
	program := filepath.Join(filepath.Dir(monotest.Workload(t)), "System.Shop")
	if err := os.WriteFile(program+".cs", []byte(programInSystem), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("mcs", program+".cs").CombinedOutput(); err != nil {
		t.Fatalf("mcs: %v\n%s", err, output)
	}
	c := read(t, heaptest.ReadFile(t, monotest.Profiled(t, program+".exe", "", monotest.Profile).Log))
	got := make(map[string]bool)
	for _, symbol := range c.Symbols {
		got[symbol.Text] = symbol.Framework
	}
	for name, typ := range c.Marks {
		got[name] = typ.Framework
	}
	for name, want := range map[string]bool{
		"System.Shop.Cart.Line<System.Int32>": false, "System.Shop.Cart`1.Line<int>..ctor": false, "System.Shop.Program+0": false,
		"System.String": true, "System.Runtime.InteropServices.GCHandle.Alloc": true, "System.String+0": true,
	} {
		if framework, found := got[name]; !found || framework != want {
			t.Errorf("%s: found %v, framework %v", name, found, framework)
		}
	}
}
