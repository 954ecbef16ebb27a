// Ways to hold memory that are not the fault of pins.
using System;
using System.Runtime;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workload;

static class Memory
{
    sealed class Record
    {
        public Record Next;
        public byte[] Payload;
    }

    const int PayloadBytes = 1000;
    static Record records;

    // Native memory that is written and never freed: two thirds in small blocks,
    // and one in blocks so large that malloc maps each by itself.
    public static unsafe void LeakNative(int megabytes)
    {
        static void Leak(long bytes, uint blockBytes)
        {
            for (long leaked = 0; leaked < bytes; leaked += blockBytes)
                new Span<byte>(NativeMemory.Alloc(blockBytes), (int)blockBytes).Fill(1);
        }
        Leak(megabytes * 1_000_000L * 2 / 3, 4000);
        Leak(megabytes * 1_000_000L / 3, 1 << 20);
    }

    // A list of records, which stays alive until Drop or Thin.
    public static void Keep(int megabytes)
    {
        for (long kept = 0; kept < megabytes * 1_000_000L; kept += PayloadBytes)
            records = new Record { Next = records, Payload = new byte[PayloadBytes] };
    }

    public static void Drop() => records = null;

    // Drops the payloads of all but one record in so many.
    public static void Thin(int oneIn)
    {
        int position = 0;
        for (Record record = records; record != null; record = record.Next)
            if (position++ % oneIn != 0)
                record.Payload = null;
    }

    // A background collection never compacts. The runtime runs a blocking one in its
    // place if the heap is small, or if it is fragmented and latency does not matter.
    // The server collector may also do so the first time.
    public static void SweepInBackground()
    {
        long before = GC.GetGCMemoryInfo().Index;
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        while (Math.Max(GC.GetGCMemoryInfo(GCKind.Background).Index, GC.GetGCMemoryInfo(GCKind.FullBlocking).Index) <= before)
            Thread.Sleep(10);
        GCSettings.LatencyMode = GCLatencyMode.Interactive;
    }

    // The runtime's own account of its latest collection.
    public static void Print()
    {
        GCMemoryInfo info = GC.GetGCMemoryInfo(GCKind.Any);
        long sizeBefore = 0, freeBefore = 0;
        foreach (GCGenerationInfo generation in info.GenerationInfo)
        {
            sizeBefore += generation.SizeBeforeBytes;
            freeBefore += generation.FragmentationBeforeBytes;
        }
        Console.WriteLine($"memory {info.TotalCommittedBytes} {info.HeapSizeBytes} {info.FragmentedBytes} {sizeBefore} {freeBefore}");
    }
}
