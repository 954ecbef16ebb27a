// Types and fields of every shape that a reader could misname.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading.Tasks;

namespace Dumped;

struct Pair
{
    public long Number;
    public object Left;
    public byte Small;
    public string Right;

    public static Pair New() => new() { Left = new object(), Right = new string('r', 3) };
}

[InlineArray(3)]
struct Three { Pair _element; }

struct Cell<T> { public int Tag; public T Content; public object Note; }

struct OnlyReferences { public object First, Second; }

enum Colour : short { Red }

[StructLayout(LayoutKind.Explicit)]
class Placed
{
    [FieldOffset(0)] public long Before;
    [FieldOffset(16)] public object Far = new();
    [FieldOffset(24)] public OnlyReferences Farther = new() { Second = new() };
}

class Base<T>
{
    object _repeated = new();
    public Cell<T> Inherited;
    public object Unset;
}

class Derived<T, U> : Base<U>
{
    object _repeated = new();
    public Cell<Cell<T>> Nested;
    public Cell<Colour> OfEnum = new() { Note = new() };
    public Cell<int> OfPrimitive = new() { Note = new() };
    public Pair? Optional = Pair.New();
    public (string Name, KeyValuePair<int, object> Entry) Tuple = (new string('t', 2), new(1, new()));
    public Memory<byte> Window = new byte[7];
    public Three Inline;
}

static class Cache<T>
{
    public static T[] Items = new T[1];
    public static object Lock = new();
}

static unsafe class Shapes
{
    class Outer<T> { public class Inner<U> { public T[] Value = new T[1]; } }

    static object derived, placed, nested, boxed, dictionary, arrays, pointers;
    static Task waiting;
    static TaskCompletionSource never;
    static Pair byValue;
    static long primitive = 1;

    public static void Make()
    {
        var d = new Derived<Pair, string> { Inherited = new() { Content = new string('i', 1) } };
        d.Nested.Content.Content = Pair.New();
        d.Inline[0] = d.Inline[2] = Pair.New();
        derived = d;
        placed = new Placed();
        nested = new Outer<Uri>.Inner<int[]>();
        boxed = Pair.New();
        dictionary = new Dictionary<string, List<byte[]>> { ["key"] = new() { new byte[1] } };
        arrays = new object[]
        {
            new[] { Pair.New(), default, Pair.New() },
            new OnlyReferences[] { new() { Second = new() }, new() { First = new() } },
            new[,] { { null, new object() }, { new object(), null } },
            new Pair[1, 1, 2] { { { default, Pair.New() } } },
            Array.CreateInstance(typeof(string), [2], [5]),
            new int[][] { null, new int[3] },
            new object[0],
            new byte[100_000],
        };
        pointers = new object[] { new byte*[1], new void**[1], new delegate*<string, int, long>[1] };
        never = new();
        waiting = Awaiter.Wait(never.Task);
        byValue = Pair.New();
        GC.KeepAlive(Cache<int>.Items);
        GC.KeepAlive(Cache<string>.Items);
        GC.KeepAlive(Cache<Uri>.Items);

        foreach (Type type in new[] { typeof(Shapes), typeof(Cache<int>), typeof(Cache<string>), typeof(Cache<Uri>) })
            Ledger.Statics(type);
        // A static struct lies in a box, whose first word comes before it.
        Ledger.Entries.Add(() => Ledger.Line("static", "Dumped.Shapes.byValue", (ulong)Unsafe.AsPointer(ref byValue) - 8, 0));
    }
}

static class Awaiter
{
    public static async Task Wait(Task task)
    {
        var kept = new byte[9];
        await task;
        GC.KeepAlive(kept);
    }
}

// An object and a static that change between a walk and the reading of their names.
sealed class Switch
{
    static readonly Switch only = new();

    object _steady = new(), _on, _off;

    static class Latest<T> { public static object State; }

    public static void Flip()
    {
        (only._on, only._off) = only._on == null ? (new object(), null) : ((object)null, new object());
        Latest<int>.State = new object();
    }
}
