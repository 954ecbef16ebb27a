// Pins whose sites tests expect by name, so none of these methods may be inlined.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workload;

// Scattered buffers, of which those that PinForNow pinned can be released. All stay alive.
static class Buffers
{
    const int Bytes = 4096;
    static readonly List<byte[]> all = new(10_000);
    static readonly List<GCHandle> releasable = new(10_000);

    public static void Scatter(int count, string whichToRelease)
    {
        for (int i = 0; i < count; i++)
        {
            Garbage.Make(15 * Bytes);
            var buffer = new byte[Bytes];
            all.Add(buffer);
            bool forNow = whichToRelease switch
            {
                "all" => true,
                "later-half" => i >= count / 2,
                "every-other" => i % 2 == 1,
                _ => throw new ArgumentException(whichToRelease),
            };
            if (forNow)
                PinForNow(buffer);
            else
                PinForGood(buffer);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void PinForNow(byte[] buffer) => releasable.Add(GCHandle.Alloc(buffer, GCHandleType.Pinned));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void PinForGood(byte[] buffer) => Ledger.Pinned(Purpose.Channel, GCHandle.Alloc(buffer, GCHandleType.Pinned));

    public static void Release()
    {
        foreach (GCHandle handle in releasable)
            handle.Free();
        releasable.Clear();
    }
}

static class Sites
{
    static readonly List<byte[]> kept = new(10_000);

    // The site with the fewest and smallest pins is the one that traps memory.
    public static void Pin()
    {
        PinMany();
        PinLarge();
        PinFew();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void PinMany()
    {
        for (int i = 0; i < 500; i++)
            GCHandle.Alloc(Keep(new byte[256]), GCHandleType.Pinned);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void PinLarge()
    {
        for (int i = 0; i < 40; i++)
            GCHandle.Alloc(Keep(new byte[200_000]), GCHandleType.Pinned);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void PinFew()
    {
        for (int i = 0; i < 12; i++)
        {
            Garbage.Make(1 << 20);
            GCHandle.Alloc(Keep(new byte[16]), GCHandleType.Pinned);
        }
    }

    // Leaves 48 MB of holes between large objects, and a few pins that sit together.
    public static void PunchLargeHoles()
    {
        for (int i = 0; i < 5; i++)
            GCHandle.Alloc(Keep(new byte[64]), GCHandleType.Pinned);
        var doomed = new List<byte[]>();
        for (int i = 0; i < 48; i++)
        {
            doomed.Add(new byte[1_000_000]);
            Keep(new byte[100_000]);
        }
        doomed.Clear();
    }

    static byte[] Keep(byte[] buffer)
    {
        kept.Add(buffer);
        return buffer;
    }
}

// What a reader could get wrong.
static class Oddities
{
    sealed class Key { }
    sealed class Value { }
    sealed class Unreachable { }

    static readonly List<byte[]> pinnedHeap = new();
    static readonly ConditionalWeakTable<Key, Value> table = new();
    static Key tableKey;

    public static void FillPinnedHeap(int count)
    {
        for (int i = 0; i < count; i++)
            pinnedHeap.Add(GC.AllocateArray<byte>(3000, pinned: true));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Make()
    {
        table.Add(tableKey = new Key(), new Value());
        table.Add(new Key(), new Value());
        GCHandle.Alloc(new Unreachable(), GCHandleType.Weak);
        GCHandle.Alloc(null, GCHandleType.Pinned);

        GCHandle moved = GCHandle.Alloc(new byte[10], GCHandleType.Pinned);
        moved.Target = new byte[20];
        Ledger.Pinned(Purpose.Retargeted, moved);

        // Like the runtime's own, and enough of them to start a block of handles.
        for (int i = 0; i < 70; i++)
            Ledger.Pinned(Purpose.Bare, GCHandle.Alloc(new object(), GCHandleType.Pinned));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void PinBriefly(int count)
    {
        // Each is released on another thread, whose events lie elsewhere in the trace.
        for (int i = 0; i < count; i++)
        {
            var pin = new byte[100].AsMemory().Pin();
            var releaser = new Thread(() => pin.Dispose());
            releaser.Start();
            releaser.Join();
        }
    }
}
