package analyze

import (
	"fmt"
	"strings"
	"testing"
)

// The types of a small service, marked as a producer would.
const serviceTypes = `
	type Byte[] framework container
	type List framework container
	type Object[] framework container
	type Task framework container
	type Stream framework
	type Provider framework
	type Socket framework
	type Pipe framework
	type Block framework container
	type MemoryPool framework pool
	type Receive framework pending-io
`

func showSource(s Suspect) string {
	return strings.Join(strings.Fields(fmt.Sprint(s.Objects, " ", s.Key, " ", s.Name, " ", s.Caller, " ", s.Within, " ", s.OwnerName)), " ")
}

func sourcesOf(t *testing.T, sketch string, library ...string) []string {
	t.Helper()
	heap := loadStream(t, sketched(t, serviceTypes+sketch), LoadOptions{Library: NewLibrary(library...)})
	return each(heap.Diagnose().Suspects, showSource)
}

// chain describes a pinned buffer below objects of some types, the outermost first.
func chain(name, static string, types ...string) string {
	sketch := fmt.Sprintf("root static %s %s0\n", static, name)
	for i, typ := range types {
		sketch += fmt.Sprintf("%s%d %s 16 ->%[1]s%[4]d\n", name, i, typ, i+1)
	}
	return sketch + fmt.Sprintf("%s%d Byte[] 64\npin handle %[1]s%[2]d\n", name, len(types))
}

func TestSourcesByHolders(t *testing.T) {
	injected := func(name string, types ...string) string {
		return chain(name, "s_contexts", append([]string{"Socket", "Task", "Provider", "List"}, types...)...)
	}
	for name, test := range map[string]struct {
		sketch  string
		library []string
		want    []string
	}{
		"an injected service": {injected("a", "Cache", "List", "Session", "Buffer"), nil, []string{"1 holder Buffer Session"}},
		"one wrapper, two uses": {injected("a", "Session", "Buffer") + injected("b", "Session", "Buffer") + injected("c", "Warm", "List", "Buffer"),
			nil, []string{"2 holder Buffer Session", "1 holder Buffer Warm"}},
		"a fork further out": {injected("a", "Upload", "Codec", "Buffer") + injected("b", "Logo", "Codec", "Buffer"),
			nil, []string{"1 holder Buffer Upload", "1 holder Buffer Logo"}},
		"a path that only ends sooner":  {injected("a", "Session", "Buffer") + injected("b", "Session", "Buffer") + injected("c", "Buffer"), nil, []string{"3 holder Buffer Session"}},
		"the application's own statics": {chain("a", "Audio.All", "List", "Node") + chain("b", "Video.All", "List", "Node"), nil, []string{"1 holder Node Audio.All", "1 holder Node Video.All"}},
		"a list is one holder":          {injected("a", "Queue", "Node", "Node", "Node"), nil, []string{"1 holder Node Queue"}},
		"a stream in between":           {injected("a", "Session", "Stream"), nil, []string{"1 holder Session"}},
		"a library is passed over":      {injected("a", "Session", "Acme.Codec", "Acme.Buffer"), []string{"Acme."}, []string{"1 holder Session"}},
		"a library that nothing holds":  {injected("a", "Acme.Buffer"), []string{"Acme."}, []string{"1 holder Acme.Buffer"}},
		"a static with no holder":       {chain("a", "s_buffers", "List"), nil, []string{"1 owner s_buffers"}},
		"a static that holds streams":   {chain("a", "Streams", "List", "Stream"), nil, []string{"1 owner Streams"}},
		"only the framework":            {injected("a", "Pipe"), nil, []string{"1 holder Pipe"}},
		"the framework and a task":      {injected("a", "Task"), nil, []string{"1 type Byte[]"}},
		"far below the application":     {injected("a", "Startup", "Socket", "Pipe", "Stream", "Pipe"), nil, []string{"1 holder Pipe"}},
		"a pool ends the search":        {injected("a", "Settings", "MemoryPool", "List", "Block"), nil, []string{"1 holder MemoryPool"}},
		"a stack that is all the framework's": {"frame Dynamic framework\n" + strings.TrimSpace(injected("a", "Statement", "Lease")) + " site=Dynamic",
			nil, []string{"1 holder Lease Statement"}},
		"two kinds of pin": {injected("a", "Session") + strings.Replace(injected("b", "Session"), "pin handle", "pin pinned-heap", 1),
			nil, []string{"1 holder Session", "1 holder Session"}},
	} {
		expect(t, name, sourcesOf(t, test.sketch, test.library...), test.want)
	}
}

// madeBy describes pins with one stack, innermost frame first, each with some more options.
func madeBy(name string, count int, options string, frames ...string) string {
	return repeated(count, fmt.Sprintf("%s$i Byte[] 64\npin handle %[1]s$i site=%s %s", name, strings.Join(frames, " site="), options))
}

func TestSourcesByCallers(t *testing.T) {
	const marks = "frame System.Task.Run framework\nframe System.Socket.Read framework\nframe System.GCHandle.Alloc framework plumbing\n"
	for name, test := range map[string]struct {
		sketch  string
		library []string
		want    []string
	}{
		"one stack": {madeBy("a", 2, "", "System.GCHandle.Alloc", "Acme.Pin.Take", "Acme.Pin.Create", "Shop.Thumbs.Render", "Shop.Web.Get"),
			nil, []string{"2 site Acme.Pin.Take Shop.Thumbs.Render"}},
		"two callers": {madeBy("a", 3, "", "Acme.Pin.Take", "Shop.Thumbs.Render", "Shop.Web.Get") + madeBy("b", 1, "", "Acme.Pin.Take", "Shop.Warm.Fill"),
			nil, []string{"3 site Acme.Pin.Take Shop.Thumbs.Render", "1 site Acme.Pin.Take Shop.Warm.Fill"}},
		"callers in the site's own type": {madeBy("a", 2, "", "P.Pin", "P.Leak", "P.Main") + madeBy("b", 1, "", "P.Pin", "P.Open", "P.Main"),
			nil, []string{"2 site P.Pin P.Leak", "1 site P.Pin P.Open"}},
		"who resumes a method is no caller": {
			madeBy("a", 2, "", "Shop.Web.Get", "System.Task.Run", "Shop.Mail.Send") + madeBy("b", 1, "", "Shop.Web.Get", "System.Task.Run", "Shop.Log.Write"),
			nil, []string{"3 site Shop.Web.Get"}},
		"the framework pins for its caller": {madeBy("a", 1, "", "System.Socket.Read", "System.Task.Run", "Chat.Connection.Run"),
			nil, []string{"1 site System.Socket.Read Chat.Connection.Run"}},
		"a library is passed over": {madeBy("a", 1, "", "Acme.Pin.Take", "Acme.Codec.Open", "Shop.Thumbs.Render", "Shop.Web.Get"),
			[]string{"Acme."}, []string{"1 site Shop.Thumbs.Render Shop.Web.Get"}},
		"inlined, by its line": {madeBy("a", 2, "", "Acme.Pin.Take@Pin.cs:8", "Shop.Web.Get@Web.cs:30") + madeBy("b", 1, "", "Shop.Web.Get@Web.cs:30"),
			nil, []string{"3 site Acme.Pin.Take Shop.Web.Get"}},
		"another line is another site": {madeBy("a", 2, "", "Acme.Pin.Take@Pin.cs:8", "Shop.Web.Get@Web.cs:30") + madeBy("b", 1, "", "Shop.Web.Get@Web.cs:31"),
			nil, []string{"2 site Acme.Pin.Take Shop.Web.Get", "1 site Shop.Web.Get"}},
		"inlined, by its time": {madeBy("a", 30, "age=9s", "Acme.Pin.Take", "Shop.Web.Get") + madeBy("b", 5, "age=2s", "Shop.Web.Get"),
			nil, []string{"35 site Acme.Pin.Take Shop.Web.Get"}},
		"at the same time, two sites": {
			madeBy("a", 30, "age=9s", "Acme.Pin.Take", "Shop.Web.Get") + madeBy("c", 1, "age=1s", "Acme.Pin.Take", "Shop.Web.Get") + madeBy("b", 5, "age=2s", "Shop.Web.Get"),
			nil, []string{"31 site Acme.Pin.Take Shop.Web.Get", "5 site Shop.Web.Get"}},
	} {
		expect(t, name, sourcesOf(t, marks+test.sketch, test.library...), test.want)
	}
}

func TestSelectorsOnHoldersAndStacks(t *testing.T) {
	const lambda, overlapped = "Shop.Web+<>c.<Map>b__0_0", "System.Threading.Overlapped.AllocateNativeOverlapped"
	heap := loadSketch(t, serviceTypes+"frame "+overlapped+" framework plumbing\n"+
		chain("a", "S", "Shop.Cache`1[Shop.Session]", "Shop.Session")+chain("b", "S", "Shop.Warm")+
		madeBy("c", 4, "", overlapped, "Shop.Streams.Probe", lambda))
	for where, want := range map[string]uint64{
		"holder=Shop.Session": 1, "holder=Shop.Cache<Session>": 1, "holder=Shop.Cache`1[Shop.Session]": 1, "holder~Shop.": 2,
		"holder!=Shop.Warm": 5, "holder!~Shop.": 4,
		"stack~Map": 4, "stack=lambda in Shop.Web.Map": 4, "stack~Overlapped": 4, "caller=" + lambda: 4, "caller=Shop.Streams.Probe": 0,
		"site=Shop.Streams.Probe": 4, "site=" + overlapped: 4,
	} {
		expect(t, where, heap.Pins(selectorOf(t, where)).Totals.Pins, want)
	}
}
