// Sessions that have one owner or two, and a value of every primitive type.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Dumped;

sealed class Visit
{
    public readonly byte[] State = new byte[200];
    public readonly string User = new('u', 20);

    public void Expire() { }
}

static class Visits
{
    static Dictionary<int, Visit> byId;
    static List<Action> onExpiry;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Open(int count, bool shared)
    {
        (byId, onExpiry) = (new(), new());
        for (int i = 0; i < count; i++)
        {
            byId[i] = new Visit();
            if (shared)
                onExpiry.Add(byId[i].Expire);
        }
    }

    // Prints how many bytes a collection frees once the static is null.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Clear(string name)
    {
        long before = GC.GetTotalMemory(forceFullCollection: true);
        if (name == "byId")
            byId = null;
        else
            onExpiry = null;
        long freed = before - GC.GetTotalMemory(forceFullCollection: true);
        Program.Say($"{freed}\n");
    }
}

sealed class Primitives
{
    enum Level : sbyte { Low = -3 }

    static Primitives only;

    bool _yes = true, _no;
    char _letter = 'é';
    sbyte _sbyte = sbyte.MinValue;
    byte _byte = byte.MaxValue;
    short _short = short.MinValue;
    ushort _ushort = ushort.MaxValue;
    int _int = int.MinValue;
    uint _uint = uint.MaxValue;
    long _long = long.MinValue;
    ulong _ulong = ulong.MaxValue;
    float _float = 0.1f;
    double _double = -2.5;
    nint _native = 0x7f00;
    Level _level = Level.Low;
    int? _optional = 7;
    DateTime _date = new(2001, 2, 3);
    Pair _pair = new() { Number = 42, Small = 9 };
    string _text = string.Concat("na\u00efve \U0001F600", "\u001b[2J");
    object _boxed = 12345;
    byte[] _bytes = { 0xde, 0xad, 1 };
    long[] _longs = { 1, -2, 3 };
    Pair[] _pairs = { new() { Number = 5 }, new() { Number = 6 } };

    public static void Make()
    {
        only = new();
        Ledger.Statics(typeof(Primitives));
    }
}
