package spelling

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// The names on the left are in the forms that .NET 8 and 10 and Mono 6.8 give.

var types = [][2]string{
	{"System.Byte[]", "System.Byte[]"},
	{"System.Int32[,][]", "System.Int32[,][]"},
	{"System.Collections.Generic.List`1[Chat.Connection]", "System.Collections.Generic.List<Connection>"},
	{"System.Collections.Generic.List`1", "System.Collections.Generic.List<T>"},
	{"Shop.Cache`2[System.Int32,System.Collections.Generic.List`1[System.Byte[]]][]", "Shop.Cache<int, List<byte[]>>[]"},
	{"Shop.Cache`2+Entry[System.String,Shop.Order+Line]", "Shop.Cache<string, Order.Line>.Entry"},
	{"Shop.Cache`1+Slot`1[System.String,System.Nullable`1[System.Int64]]", "Shop.Cache<string>.Slot<long?>"},
	{"Entry[System.String,System.ValueTuple`2[System.Int32,Shop.Order]][]", "Entry<string, (int, Order)>[]"},
	{"Cache`1[System.Int32,System.String]", "Cache<int, string>"},
	{"Shop.<Cart>F9F86D0818__Helper", "Shop.Helper"},
	{"<>c__DisplayClass2_0", "closure"},
	{"<>c__DisplayClass0_0`1[Shop.Order]", "closure"},
	{"Shop.Cart+<>c__DisplayClass2_0", "closure in Shop.Cart"},
	{"Shop.Cart+<>c", "closure in Shop.Cart"},
	{"<DoReceive>d__27", "state machine of DoReceive"},
	{"<<Main>b__2_3>d", "state machine of lambda in Main"},
	{"Shop.Uploader`1+<SendAsync>d__0[Shop.Order]", "state machine of Shop.Uploader<Order>.SendAsync"},
	{"AsyncStateMachineBox`1[System.Int32,Shop.Uploader`1+<SendAsync>d__0[Shop.Order]]", "state machine of Shop.Uploader<Order>.SendAsync"},
	{"AsyncStateMachineBox`1[System.Int32,System.__Canon]", "AsyncStateMachineBox<int, T>"},
	{"System.Func`1[Shop.Cart+<PayAsync>d__3]", "System.Func<state machine of Cart.PayAsync>"},
	{"<>f__AnonymousType0`2[System.Int32,System.String]", "anonymous type"},
	{"<>z__ReadOnlyArray`1[System.Double]", "<>z__ReadOnlyArray<double>"},

	{"System.Collections.Generic.Dictionary.Entry<System.Int32,Shop.Order>[]", "System.Collections.Generic.Dictionary.Entry<int, Order>[]"},
	{"System.Func<System.ArraySegment<System.Byte>,System.Object>", "System.Func<ArraySegment<byte>, object>"},
	{"Srv.<Serve>c__async0", "state machine of Srv.Serve"},
	{"Workload.Program.<Mixed>c__AnonStorey2", "closure in Workload.Program.Mixed"},
	{"System.Buffers.ArrayPool<System.Int32>+0", "System.Buffers.ArrayPool<int>+0"},
}

// Each has the name, its spelling, and its declaring type.
var methods = [][3]string{
	{"Shop.Thumbs.Render", "Shop.Thumbs.Render", "Shop.Thumbs"},
	{"Shop.Cart+Line.Total", "Shop.Cart.Line.Total", "Shop.Cart.Line"},
	{"Shop.Uploader`1[System.__Canon].SendAsync", "Shop.Uploader<T>.SendAsync", "Shop.Uploader<T>"},
	{"Shop.Uploader`1+<SendAsync>d__0[System.__Canon].MoveNext", "Shop.Uploader<T>.SendAsync", "Shop.Uploader<T>"},
	{"Shop.Cache`2[System.Int32,System.__Canon].Get", "Shop.Cache<T1, T2>.Get", "Shop.Cache<T1, T2>"},
	{"Shop.Cart+<PayAsync>d__237`1[System.__Canon].MoveNext", "Shop.Cart.PayAsync", "Shop.Cart"},
	{"Shop.Cart+<Lines>d__3.<>m__Finally1", "Shop.Cart.Lines", "Shop.Cart"},
	{"Shop.Cart+<Lines>d__3.System.IDisposable.Dispose", "Shop.Cart.Lines", "Shop.Cart"},
	{"Shop.Cart+<System-Collections-Generic-IEnumerable<Shop-Line>-GetEnumerator>d__3.MoveNext", "Shop.Cart.GetEnumerator", "Shop.Cart"},
	{"Shop.Cart.System.IDisposable.Dispose", "Shop.Cart.Dispose", "Shop.Cart"},
	{"Shop.Cart.Shop.IPriced<Shop.Euro>.get_Price", "Shop.Cart.Price getter", "Shop.Cart"},
	{"Shop.System.IOQueue+Item.Run", "Shop.System.IOQueue.Item.Run", "Shop.System.IOQueue.Item"},
	{"Program+<>c.<Main>b__0_0", "lambda in Program.Main", "Program"},
	{"Shop.Cart.<Pay>b__4_0", "lambda in Shop.Cart.Pay", "Shop.Cart"},
	{"Shop.P+<>c__DisplayClass2_0+<<Main>b__2>d.MoveNext", "lambda in Shop.P.Main", "Shop.P"},
	{"Shop.Cart+<>c.<.ctor>b__1_0", "lambda in Shop.Cart constructor", "Shop.Cart"},
	{"Shop.Cart+<>c.<get_Total>b__1_0", "lambda in Shop.Cart.Total getter", "Shop.Cart"},
	{"Shop.Cart.<Pay>g__Retry|4_0", "local function Retry in Shop.Cart.Pay", "Shop.Cart"},
	{"Shop.Cart+<>c__DisplayClass4_0+<<Pay>g__Retry|0>d.MoveNext", "local function Retry in Shop.Cart.Pay", "Shop.Cart"},
	{"Program.<Main>$", "Program.Main (top-level)", "Program"},
	{"Program.<Main>", "Program.Main", "Program"},
	{"Program+<<Main>$>d__0.MoveNext", "Program.Main (top-level)", "Program"},
	{"Program+<>c+<<<Main>$>b__0_1>d.MoveNext", "lambda in Program.Main (top-level)", "Program"},
	{"Acme.Native.PinnedBuffer..ctor", "Acme.Native.PinnedBuffer constructor", "Acme.Native.PinnedBuffer"},
	{"Shop.Pool`1[System.Byte]..cctor", "Shop.Pool<T> static constructor", "Shop.Pool<T>"},
	{"Shop.Chunk.Finalize", "Shop.Chunk finalizer", "Shop.Chunk"},
	{"Shop.Cart.set_Owner", "Shop.Cart.Owner setter", "Shop.Cart"},

	{"Srv.<Serve>c__async0.MoveNext", "Srv.Serve", "Srv"},
	{"Srv.<Serve>c__async0.<>m__0", "lambda in Srv.Serve", "Srv"},
	{"Srv.<Main>m__0", "lambda in Srv.Main", "Srv"},
	{"Srv.<Main>c__AnonStorey1.<Main>c__async0.MoveNext", "lambda in Srv.Main", "Srv"},
	{"Shop.Jobs`1.<Start>c__AnonStorey3`2<int, System.ArraySegment`1<byte>, T_REF>.<>m__0", "lambda in Shop.Jobs<T>.Start", "Shop.Jobs<T>"},
	{"Shop.Pool`1<System.ArraySegment`1<byte>>.Rent<T_REF>", "Shop.Pool<T>.Rent", "Shop.Pool<T>"},
	{"(wrapper managed-to-native) Acme.Zlib.deflate", "Acme.Zlib.deflate (managed-to-native wrapper)", "Acme.Zlib"},
	{"Demo.Outer/Inner:.ctor (int,byte[])", "Demo.Outer.Inner constructor", "Demo.Outer.Inner"},

	{"Socket>>read:into:", "Socket>>read:into:", "Socket"},
	{"[] in Socket class>>>>", "[] in Socket class>>>>", "Socket class"},
	{"main", "main", ""},
	{"0x7f00c0de", "0x7f00c0de", ""},
}

var fields = [][2]string{
	{"_buffer", "_buffer"},
	{"<Buffer>k__BackingField", "Buffer"},
	{"<chunk>5__2", "chunk"},
	{"<chunk>__0", "chunk"},
	{"<logger>P", "logger"},
	{"<>4__this", "this"},
	{"$this", "this"},
	{"<>3__count", "count"},
	{"CS$<>8__locals1", "closure"},
	{"<0>__Handle", "cached delegate of Handle"},
	{"Shop.Cart+<>c.<>9__0_0", "Shop.Cart.cached lambda"},
	{"StateMachine.<>u__1._value._obj", "StateMachine.awaiter._value._obj"},
	{"Shop.Audio+Mixer.<Instance>k__BackingField", "Shop.Audio.Mixer.Instance"},
	{"Shop.Pool`1+Slot[System.Byte].s_free", "Shop.Pool<byte>.Slot.s_free"},
	{"Srv+8", "Srv+8"},
}

func TestType(t *testing.T) {
	for _, test := range types {
		if got := Type(test[0]); got != test[1] {
			t.Errorf("%s is spelled %q, want %q", test[0], got, test[1])
		}
	}
}

func TestMethod(t *testing.T) {
	for _, test := range methods {
		if got, in := Method(test[0]), DeclaringType(test[0]); got != test[1] || in != test[2] {
			t.Errorf("%s is spelled %q of %q, want %q of %q", test[0], got, in, test[1], test[2])
		}
	}
}

func TestField(t *testing.T) {
	for _, test := range fields {
		if got := Field(test[0]); got != test[1] {
			t.Errorf("%s is spelled %q, want %q", test[0], got, test[1])
		}
	}
}

func TestOtherNamesStayAsTheyAre(t *testing.T) {
	for _, name := range []string{
		"", "ByteArray", "Array class", "Point>>+", "Dictionary>>at:put:", "at:put:", "GCHandle (normal)", "(type 0x7f10)",
		"ffi.get_value", "Server.on-accept", "net/http.Serve", "byte[4096]", "thread-static field", "[3]", "a..b",
		"List`1[Shop.Ord…", "List`99[A]", "<unclosed", "bad\xffbyte", strings.Repeat("A[", 100) + "B" + strings.Repeat("]", 100),
		strings.Repeat("A`32+", 1000) + "B.C",
	} {
		for _, got := range []string{Type(name), Method(name), Field(name)} {
			if got != name {
				t.Errorf("%.80q becomes %.80q", name, got)
			}
		}
	}
}

func FuzzSpelling(f *testing.F) {
	for _, test := range append(types, fields...) {
		f.Add(test[0])
	}
	for _, test := range methods {
		f.Add(test[0])
	}
	f.Fuzz(func(t *testing.T, name string) {
		spellings := []string{Type(name), Method(name), Field(name)}
		for _, got := range spellings {
			if got == "" && name != "" {
				t.Errorf("%q vanishes: %q", name, spellings)
			}
		}
		for _, got := range append(spellings, DeclaringType(name)) {
			if len(got) > 2*len(name)+200 || utf8.ValidString(name) && !utf8.ValidString(got) {
				t.Errorf("%q becomes %q", name, got)
			}
		}
	})
}
