// Heaps that are large or busy.
using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workload;

static class Heaps
{
    sealed class Branch
    {
        public Branch Left, Right;
        public byte[] Leaf;
    }

    static Branch tree;
    static byte[][] arrays;
    static int leaves;

    // A balanced tree of about so many objects, a third of them small arrays. One
    // array in a thousand is pinned.
    public static void GrowTree(int objects) => tree = Grow(objects - objects / 3, 0);

    static Branch Grow(int branches, int position)
    {
        if (branches == 0)
            return null;
        var branch = new Branch();
        if (position % 2 == 0)
        {
            branch.Leaf = new byte[1 + leaves % 61];
            if (leaves++ % 1000 == 0)
                Ledger.Pinned(Purpose.Cache, GCHandle.Alloc(branch.Leaf, GCHandleType.Pinned));
        }
        int left = (branches - 1) / 2;
        branch.Left = Grow(left, position + 1);
        branch.Right = Grow(branches - 1 - left, position + 1 + left);
        return branch;
    }

    // Many objects without references, under one with very many.
    public static void KeepByteArrays(int count)
    {
        arrays = new byte[count][];
        for (int i = 0; i < count; i++)
            arrays[i] = new byte[8];
    }

    // Threads that allocate, pin and release without end, so that collections of
    // every kind race with a snapshot.
    public static void Churn(int threads)
    {
        for (int i = 0; i < threads; i++)
            new Thread(ChurnForever) { IsBackground = true }.Start();
    }

    static void ChurnForever()
    {
        var recent = new byte[3000][];
        var pins = new GCHandle[16];
        for (long i = 0; ; i++)
        {
            byte[] buffer = recent[i % recent.Length] = new byte[i % 101 == 0 ? 100_000 : 1500];
            if (i % 97 == 0)
            {
                ref GCHandle pin = ref pins[i / 97 % pins.Length];
                if (pin.IsAllocated)
                    pin.Free();
                pin = GCHandle.Alloc(buffer, GCHandleType.Pinned);
            }
            if (i % 1000 == 0)
                Thread.Sleep(1);
        }
    }
}
