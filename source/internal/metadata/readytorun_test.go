package metadata

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestPrecompiledMapsAgreeWithTheRuntimesStackTraces(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		command := exec.Command(r.Host(t), filepath.Join(dotnettest.Build(t, "metadata"), "Lister.dll"))
		command.Env, command.Stderr = r.Env(t), t.Output()
		output, err := command.Output()
		must(t, err)
		maps, checked := make(map[string]Precompiled), 0
		for line := range strings.Lines(string(output)) {
			var method Token
			var native uint32
			var want int32
			_, err := fmt.Sscan(line, &method, &native, &want)
			must(t, err)
			path := strings.SplitN(strings.TrimSpace(line), " ", 4)[3]
			if _, known := maps[path]; !known {
				im, _ := open(t, heaptest.ReadFile(t, path), Flat)
				maps[path] = im.Precompiled()
			}
			bounds := maps[path].Bounds(method)
			if want < 0 { // the method has no IL
				continue
			}
			var got int32
			for _, bound := range bounds {
				if bound.Native < native && bound.IL >= 0 {
					got = bound.IL
				}
			}
			checked++
			if got != want || bounds == nil {
				t.Errorf("%s: got the offset %d from %v", line, got, bounds)
			}
		}
		if checked == 0 {
			t.Errorf("no frame was checked:\n%s", output)
		}
	})
}

// oneElement starts a sparse array that has only the element 0.
const oneElement = "\x08\x01\x00"

// smallestMaps say that the IL at 2 starts at byte 2 of the code, packed by bits or not.
var smallestMaps = map[bool]string{false: oneElement + "\x00\x02\x21\x05", true: oneElement + "\x00\x03\x11\x02\x58"}

func TestBothFormsOfMap(t *testing.T) {
	for version, bounds := range map[uint16]string{9: smallestMaps[false], bitPackedVersion: smallestMaps[true]} {
		p := Precompiled{version, []byte(oneElement + "\x00"), []byte(bounds)}
		if got := p.Bounds(tokenOf(MethodDefTable, 1)); len(got) != 1 || got[0] != (Bound{2, 2}) || p.Bounds(tokenOf(MethodDefTable, 2)) != nil {
			t.Errorf("version %d gives %v", version, got)
		}
	}
}

func FuzzPrecompiled(f *testing.F) {
	for bitPacked, bounds := range smallestMaps {
		f.Add([]byte(oneElement+"\x00"), []byte(bounds), bitPacked)
	}
	f.Fuzz(func(t *testing.T, entryPoints, bounds []byte, bitPacked bool) {
		p := Precompiled{entryPoints: entryPoints, bounds: bounds}
		if bitPacked {
			p.version = bitPackedVersion
		}
		for row := range uint32(40) {
			if got := p.Bounds(tokenOf(MethodDefTable, row)); len(got) > 2*len(bounds) {
				t.Errorf("%d bytes hold %d bounds", len(bounds), len(got))
			}
		}
	})
}
