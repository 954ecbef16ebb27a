// A heap that a seed describes: the pins of four sites, interleaved with garbage,
// scattered survivors and dense chains. Tests expect the Pin methods as sites.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workload;

static class Seeded
{
    sealed class Link
    {
        public Link Next;
        public byte[] Data;
    }

    const int Sites = 4, MostPins = 1600;
    static readonly GCHandle[] handles = new GCHandle[MostPins];
    static readonly int[] siteOf = new int[MostPins];
    static readonly byte[][] buffers = new byte[MostPins][];
    static Link survivors;

    public static void Build(int seed)
    {
        var random = new Random(seed);
        int pins = random.Next(40, MostPins), garbageBetween = random.Next(20, 90) * 1_000_000 / pins;
        int survivorsPercent = random.Next(0, 25), longestStreak = 1 << random.Next(0, 8);
        int[] sizes = new int[Sites];
        for (int i = 0; i < Sites; i++)
            sizes[i] = 64 << random.Next(0, 8);

        for (int pin = 0, site = 0, streak = 0; pin < pins; pin++, streak--)
        {
            if (streak == 0)
                (site, streak) = (random.Next(Sites), random.Next(1, longestStreak + 1));
            byte[] buffer = buffers[pin] = new byte[sizes[site]];
            siteOf[pin] = site;
            handles[pin] = site switch { 0 => PinA(buffer), 1 => PinB(buffer), 2 => PinC(buffer), _ => PinD(buffer) };
            Fill(random, random.Next(2 * garbageBetween), survivorsPercent);
        }
    }

    static void Fill(Random random, int bytes, int survivorsPercent)
    {
        while (bytes > 0)
        {
            bool survives = random.Next(100) < survivorsPercent;
            int chain = random.Next(50) == 0 ? random.Next(20, 400) : 1;
            for (; chain > 0; chain--)
            {
                var link = new Link { Data = new byte[random.Next(8, 2000)] };
                bytes -= link.Data.Length;
                if (survives)
                    (link.Next, survivors) = (survivors, link);
                else
                    Garbage.Latest = link;
            }
        }
        Garbage.Latest = null;
    }

    // Releases the pins of the sites whose bits are set. Their buffers stay alive.
    public static void Release(int sites)
    {
        for (int pin = 0; pin < MostPins; pin++)
            if (handles[pin].IsAllocated && (sites >> siteOf[pin] & 1) == 1)
                handles[pin].Free();
    }

    // Without optimization there is no tail call, which would leave the site off the stack.
    const MethodImplOptions Site = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    [MethodImpl(Site)] static GCHandle PinA(byte[] buffer) => GCHandle.Alloc(buffer, GCHandleType.Pinned);
    [MethodImpl(Site)] static GCHandle PinB(byte[] buffer) => GCHandle.Alloc(buffer, GCHandleType.Pinned);
    [MethodImpl(Site)] static GCHandle PinC(byte[] buffer) => GCHandle.Alloc(buffer, GCHandleType.Pinned);
    [MethodImpl(Site)] static GCHandle PinD(byte[] buffer) => GCHandle.Alloc(buffer, GCHandleType.Pinned);
}
