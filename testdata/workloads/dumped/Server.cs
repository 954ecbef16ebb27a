// A service that goes wrong.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Dumped;

sealed class Connection
{
    readonly byte[] _receiveBuffer = new byte[4096];
    object _idle;

    public Connection() => GCHandle.Alloc(_receiveBuffer, GCHandleType.Pinned);
}

static class Server
{
    static readonly List<Connection> connections = new();
    static byte[][] requests;

    // Each connection's buffer comes after a request that outlives a few collections.
    public static void Accept(int count)
    {
        requests = new byte[200][];
        for (int i = 0; i < count; i++)
        {
            requests[i % requests.Length] = new byte[60_000];
            connections.Add(new Connection());
            if (i % 100 == 99)
                GC.Collect(1);
        }
        requests = null;
    }

    // Under a heap limit, large arrays soon end the process.
    public static void UploadForever()
    {
        for (var uploads = new List<byte[]>(); ;)
            uploads.Add(new byte[1_000_000]);
    }

    // Threads that allocate without pause. With a period, one of them also collects that often.
    public static void Spin(int period)
    {
        foreach (bool collects in new[] { period > 0, false })
            new Thread(() => SpinForever(collects ? period : int.MaxValue)) { IsBackground = true }.Start();
    }

    static void SpinForever(int period)
    {
        var recent = new object[20_000];
        for (long i = 1; ; i++)
        {
            object item = i % 1001 == 0 ? new byte[200_000] : i % 3 == 0 ? new object[i % 40] : new byte[i % 300];
            recent[i % recent.Length] = new Tuple<object, string>(item, i.ToString());
            if (i % period == 0)
                GC.Collect((int)(i / period % 3), GCCollectionMode.Forced, blocking: i / period % 2 == 0);
        }
    }
}

// Hands a pinned buffer to code that does not mind its length.
sealed unsafe class Codec
{
    const int FrameBytes = 4096;
    static Codec current;

    byte[] _frame;
    object[] _neighbours;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte* Open()
    {
        do // until the collector has put the two side by side
            current = new Codec { _frame = new byte[FrameBytes], _neighbours = new object[20] };
        while (Ledger.AddressOf(current._neighbours) != Ledger.AddressOf(current._frame) + 24 + FrameBytes);
        GCHandle handle = GCHandle.Alloc(current._frame, GCHandleType.Pinned);
        Program.Say($"frame {Ledger.AddressOf(current._frame)}\n");
        return (byte*)handle.AddrOfPinnedObject();
    }

    public static void Overrun(int bytes, byte value) => new Span<byte>(Open(), FrameBytes + bytes).Fill(value);

    // Spoils one reference, and leaves every object whole.
    public static void WriteWild() => *(ulong*)(Open() + FrameBytes + 8 + 16) = Ledger.AddressOf(current._frame) + 64;
}
