// Overlapped operations that never complete. Before .NET 8 each has one handle, to its
// OverlappedData, which pins the buffers and not that object.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workload;

static unsafe class Overlaps
{
    static readonly List<IntPtr> packed = new(10_000);
    // Where the buffers were when they were pinned.
    static readonly List<long> addresses = new(10_000);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Leak(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Garbage.Make(36 << 10);
            var buffer = new byte[1];
            packed.Add((IntPtr)new Overlapped().UnsafePack(Completed, buffer));
            Note(buffer);
        }
    }

    // One operation has a list of buffers, and one has none.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void LeakList(int count)
    {
        var buffers = new object[count];
        for (int i = 0; i < count; i++)
            buffers[i] = new byte[100];
        packed.Add((IntPtr)new Overlapped().UnsafePack(Completed, buffers));
        packed.Add((IntPtr)new Overlapped().UnsafePack(Completed, null));
        foreach (byte[] buffer in buffers)
            Note(buffer);
    }

    public static void Free()
    {
        foreach (IntPtr operation in packed)
            Overlapped.Free((NativeOverlapped*)operation);
        packed.Clear();
        addresses.Clear();
    }

    // In the form of the ledger.
    public static void Print()
    {
        foreach (long address in addresses)
            Console.WriteLine($"pin Overlapped 0 0x{address:x} 0 -1");
    }

    static void Note(byte[] buffer) => addresses.Add((long)Marshal.UnsafeAddrOfPinnedArrayElement(buffer, 0));

    static void Completed(uint error, uint bytes, NativeOverlapped* operation) { }
}
