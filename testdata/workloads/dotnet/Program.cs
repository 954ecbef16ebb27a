// The .NET workload. Build it with build.sh, and run
//   dotnet Workload.dll [STEP]...
// A step is a name and its numbers, as in "scatter:1000" or "big:5000000". After
// the steps of its arguments the program prints "ready PID". Then it does each
// line of standard input as a step, and prints "done", until the input ends.
using System;
using System.Diagnostics;
using System.Runtime;
using System.Threading;

namespace Workload;

static class Program
{
    static int Main(string[] args)
    {
        // The console's buffer is pinned during each read, so it should be old and low.
        _ = Console.In;
        foreach (string step in args)
            Do(step);
        Console.WriteLine($"ready {Environment.ProcessId}");
        for (string step; (step = Console.ReadLine()) != null;)
        {
            Do(step);
            Console.WriteLine("done");
        }
        return 0;
    }

    static void Do(string step)
    {
        string[] words = step.Split(':');
        int Number(int position, int otherwise) => position < words.Length ? int.Parse(words[position]) : otherwise;
        switch (words[0])
        {
            case "scatter": Channels.Open(Number(1, 1000), 4096, 60 << 10); break;
            case "close-half": Channels.CloseHalf(); break;
            case "leak": Leaks.Forget(Number(1, 50), 1000, 12 << 10); break;
            case "strings": Strings.PinLiteral(); Strings.PinComputed(); break;
            case "fixed": Reader.Block(); break;
            case "pinned-heap": Oddities.FillPinnedHeap(Number(1, 10)); break;
            case "oddities": Oddities.Make(); break;
            case "brief": Oddities.PinBriefly(Number(1, 10)); break;
            case "overlapped": Overlaps.Leak(Number(1, 550)); break;
            case "overlapped-list": Overlaps.LeakList(Number(1, 3)); break;
            case "overlapped-free": Overlaps.Free(); break;
            case "buffers": Buffers.Scatter(Number(2, 1000), words[1]); break;
            case "release": Buffers.Release(); break;
            case "three-sites": Sites.Pin(); break;
            case "large-holes": Sites.PunchLargeHoles(); break;
            case "seeded": Seeded.Build(Number(1, 1)); break;
            case "release-sites": Seeded.Release(Number(1, 1)); break;
            case "native": Memory.LeakNative(Number(1, 120)); break;
            case "keep": Memory.Keep(Number(1, 120)); break;
            case "drop": Memory.Drop(); break;
            case "thin": Memory.Thin(Number(1, 20)); break;
            case "garbage": Garbage.Make(Number(1, 100) * 1_000_000L); break;
            case "memory": Memory.Print(); break;
            case "big": Heaps.GrowTree(Number(1, 5_000_000)); break;
            case "bytes": Heaps.KeepByteArrays(Number(1, 200_000)); break;
            case "churn": Heaps.Churn(Number(1, 2)); break;
            case "collect": GC.Collect(Number(1, 2), GCCollectionMode.Forced, blocking: true, compacting: false); break;
            case "sweep": Memory.SweepInBackground(); break;
            case "compact": GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true); break;
            case "compact-large": GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce; Do("compact"); break;
            case "figures": PrintFigures(); break;
            case "ledger": Ledger.Print(); Overlaps.Print(); break;
            case "sleep": Thread.Sleep(Number(1, 100)); break;
            case "child": RunChild(); break;
            case "exit": Environment.Exit(Number(1, 0)); break;
            default: throw new ArgumentException($"there is no step {step}");
        }
    }

    // The runtime's own account of its latest collection.
    static void PrintFigures()
    {
        GCMemoryInfo info = GC.GetGCMemoryInfo(GCKind.Any);
        Console.WriteLine($"figures {info.HeapSizeBytes} {info.FragmentedBytes} {info.Index} {GCSettings.IsServerGC}");
    }

    static void RunChild()
    {
        using Process child = Process.Start(Environment.ProcessPath, [typeof(Program).Assembly.Location, "exit:7"]);
        child.WaitForExit();
        Console.WriteLine($"child {child.ExitCode}");
    }
}
