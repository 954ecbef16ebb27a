package framework

import (
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

func TestOfModule(t *testing.T) {
	const signed, unsigned = ", Version=8.0.0.0, Culture=neutral, PublicKeyToken=adb9793829ddae60", ", Version=1.0.0.0, PublicKeyToken=null"
	for _, test := range []struct {
		path, assembly string
		want           Home
	}{
		{"/usr/share/dotnet/shared/Microsoft.NETCore.App/8.0.15/System.Linq.dll", "", Libraries},
		{`C:\Program Files\dotnet\shared\Microsoft.WindowsDesktop.App\8.0.1\PresentationCore.dll`, "", Libraries},
		{"/usr/lib/mono/gac/I18N/4.0.0.0__0738eb9f132ed756/I18N.dll", "", Libraries},
		{"/app/System.Private.CoreLib.dll", "", Libraries},
		{"/app/Microsoft.AspNetCore.Http.dll", "Microsoft.AspNetCore.Http" + signed, Libraries},
		{"", "Microsoft.Extensions.Hosting", Libraries},
		{"/game/Managed/mscorlib.dll", "", Libraries},

		{"/app/Shop.dll", "Shop" + unsigned, Application},
		{"/app/Microsoft.Shop.dll", "", Application},
		{"/app/Systematic.dll", "", Application},
		{"/app/System.Monitor.exe", "", Application},
		{"/app/Microsoft.AspNetCore.Sample.dll", "Microsoft.AspNetCore.Sample" + unsigned, Application},
		{"/app/Microsoft.Data.SqlClient.dll", "Microsoft.Data.SqlClient" + signed, Application},
		{"", "", Unknown},
	} {
		if got := OfModule(test.path, test.assembly); got != test.want {
			t.Errorf("%q, %q has the home %d, want %d", test.path, test.assembly, got, test.want)
		}
	}
}

func TestType(t *testing.T) {
	const none, container, pending, pool = snapshot.RoleNone, snapshot.RoleContainer, snapshot.RolePendingIO, snapshot.RolePool
	for _, test := range []struct {
		name      string
		home      Home
		framework bool
		role      snapshot.Role
	}{
		{"Shop.Session", Unknown, false, none},
		{"Chunk", Unknown, false, none},
		{"Node", Unknown, false, none},
		{"Node`1[System.Byte[]]", Unknown, false, none},
		{"Shop.Cache`2[System.Int32,System.String]", Unknown, false, none},
		{"Shop.BufferMemoryPool", Unknown, false, none},
		{"Shop.<Cart>F9F86D0818__Helper", Unknown, false, none},
		{"Microsoft.Shop.Cart", Unknown, false, none},
		{"Interop.Zlib", Unknown, false, none},
		{"Microsoft.Extensions.Caching.ShopCache", Application, false, none},
		{"Entry[System.Int32,Shop.Order]", Application, false, none},
		{"System.String", Unknown, true, none},
		{"System.Net.Sockets.Socket", Unknown, true, none},
		{"Token", Libraries, true, none},

		{"Shop.Session[]", Application, true, container},
		{"Shop.Session[,]", Unknown, true, container},
		{"System.Collections.Generic.List`1[Shop.Session]", Unknown, true, container},
		{"System.Collections.Generic.Dictionary.Entry<System.Int32,Shop.Order>", Unknown, true, container},
		{"System.Buffers.SharedArrayPool`1+Partition[System.Byte]", Libraries, true, container},
		{"Tables[System.Int32,Shop.Order]", Unknown, true, container},
		{"System.ValueTuple`2[Shop.Order,System.Byte[]]", Unknown, true, container},
		{"System.Runtime.CompilerServices.StrongBox`1[Shop.Order]", Unknown, true, container},
		{"System.Func`1[Shop.Order]", Unknown, true, container},
		{"System.Threading.Tasks.Task<System.Int32>", Unknown, true, container},
		{"AsyncStateMachineBox`1[System.Int32,Shop.Cart+<PayAsync>d__0]", Unknown, true, container},
		{"System.Threading.ExecutionContext", Unknown, true, container},
		{"OneElementAsyncLocalValueMap", Unknown, true, container},
		{"System.Buffers.MemoryPoolBlock", Unknown, true, container},
		{"<>c__DisplayClass2_0", Unknown, false, container},
		{"<DoReceive>d__27", Libraries, true, container},
		{"Shop.Cart+<PayAsync>d__0", Application, false, container},
		{"Srv.<Serve>c__async0", Unknown, false, container},

		{"System.Threading.ThreadPoolBoundHandleOverlapped", Unknown, true, pending},
		{"System.Threading.Overlapped", Unknown, true, pending},
		{"AwaitableSocketAsyncEventArgs", Unknown, true, pending},
		{"BufferMemoryReceiveOperation", Unknown, true, pending},
		{"System.Net.Sockets.Socket.TaskSocketAsyncEventArgs<System.Int32>", Unknown, true, pending},
		{"Microsoft.AspNetCore.Server.Kestrel.Transport.Sockets.Internal.SocketReceiver", Unknown, true, pending},

		{"System.Buffers.PinnedBlockMemoryPool", Unknown, true, pool},
		{"Microsoft.AspNetCore.PinnedBlockMemoryPool", Libraries, true, pool},
		{"System.Buffers.TlsOverPerCoreLockedStacksArrayPool<System.Byte>", Unknown, true, pool},
	} {
		if got := Type(test.name, test.home); got != (snapshot.Type{Name: test.name, Framework: test.framework, Role: test.role}) {
			t.Errorf("got %+v, want framework %v and role %v", got, test.framework, test.role)
		}
	}
}

func TestFrame(t *testing.T) {
	for _, test := range []struct {
		name                string
		home                Home
		framework, plumbing bool
	}{
		{"Shop.Thumbs.Render", Unknown, false, false},
		{"Shop.Uploader`1[System.__Canon].Pin", Unknown, false, false},
		{"Microsoft.Extensions.DependencyInjection.ShopExtensions.AddShop", Application, false, false},
		{"System", Unknown, false, false},
		{"s_registrations", Unknown, false, false},
		{"System.Net.Sockets.Socket.ReceiveAsync", Unknown, true, false},
		{"System.Net.IPAddress+8", Unknown, true, false},
		{"Interop+Sys.Read", Unknown, true, false},
		{"dynamicClass.lambda_method2", Application, true, false},
		{"System.Threading.OverlappedCache.Get", Unknown, true, false},

		{"System.Runtime.InteropServices.GCHandle..ctor", Libraries, true, true},
		{"System.Runtime.InteropServices.PinnedGCHandle`1[System.__Canon]..ctor", Unknown, true, true},
		{"System.Memory`1[System.Byte].Pin", Unknown, true, true},
		{"System.Threading.Overlapped.AllocateNativeOverlapped", Unknown, true, true},
		{"System.Threading.ThreadPoolBoundHandle.AllocateNativeOverlapped", Unknown, true, true},
		{"System.Threading.PreAllocatedOverlapped..ctor", Unknown, true, true},
		{"dynamicClass.IL_STUB_PInvoke", Application, true, true},
		{"(wrapper managed-to-native) Game.Engine.Keep", Unknown, false, true},
		{"(wrapper runtime-invoke) <Module>.runtime_invoke_void", Unknown, true, true},
	} {
		if got := Frame(test.name, test.home); got != (snapshot.Symbol{Text: test.name, Framework: test.framework, Plumbing: test.plumbing}) {
			t.Errorf("got %+v, want framework %v and plumbing %v", got, test.framework, test.plumbing)
		}
	}
}
