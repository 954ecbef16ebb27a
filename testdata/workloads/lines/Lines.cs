// Pins at known lines, in every kind of method, before and after the JIT optimizes
// them. It takes a name of the framework's, which must not make it the framework.
//
// It prints "ready PID", and then does each line of standard input as a step:
//   round  pin once or more at each place, and print "pin HANDLE LINE..." for each pin
//   heat   call everything, and keep no pin, until the JIT has optimized it
// The lines are the compiler's own, innermost first, up to the call in Round or
// to a frame that the JIT may leave out.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.InteropServices.GCHandleType;

namespace System.Lines;

// The lines of the calls that led to a pin.
sealed record Calls(int Line, Calls Outer = null)
{
    public override string ToString() => $"{Line} {Outer}";
}

// Small enough to be inlined.
sealed class Buffer
{
    public Buffer(Calls calls)
    {
        var bytes = new byte[16];
        Program.Note(GCHandle.Alloc(bytes, Pinned), calls);
    }
}

sealed class Uploader<T>
{
    public async Task SendAsync(Calls calls)
    {
        Program.Note(GCHandle.Alloc(new byte[16], Pinned), null);
        await Task.Yield();
        Program.Note(GCHandle.Alloc(new byte[16], Pinned), null);
        await Task.Yield();
        Program.Kept = new Buffer(Program.Here());
    }
}

static class Program
{
    delegate void Step();

    static bool heating;
    public static object Kept;
    static readonly Queue<string> ledger = new();
    static Step lambda;

    static void Main()
    {
        Console.WriteLine($"ready {Environment.ProcessId}");
        for (string step; (step = Console.ReadLine()) != null; Console.WriteLine("done"))
        {
            if (step == "heat")
                Heat();
            else
                Round(loops: 100_000);
            while (ledger.TryDequeue(out string line))
                Console.WriteLine(line);
        }
    }

    // Each tier needs 30 calls, and some quiet time for the JIT's thread.
    static void Heat()
    {
        heating = true;
        for (int pass = 0; pass < 6; pass++)
        {
            for (int i = 0; i < 60; i++)
                Round(loops: 10);
            Thread.Sleep(250);
        }
        heating = false;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Calls Here(Calls outer = null, [CallerLineNumber] int line = 0) => new(line, outer);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Note(GCHandle handle, Calls outer, [CallerLineNumber] int line = 0)
    {
        if (!heating)
            ledger.Enqueue($"pin {GCHandle.ToIntPtr(handle) & ~1} {new Calls(line, outer)}");
        else
            handle.Free();
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void Round(int loops)
    {
        Straight(Here());
        Branches(0, Here());
        Branches(1, Here());
        Branches(heating ? 1 : 2, Here());
        TwoCalls(Here());
        Guarded(Here());
        LongLoop(loops, Here());
        Nested(Here());
        new Uploader<string>().SendAsync(Here()).Wait();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Straight(Calls calls)
    {
        Note(GCHandle.Alloc(new byte[16], Pinned), calls);
        Note(GCHandle.Alloc(new byte[32], Pinned), calls);
        Kept = new Buffer(Here(calls));
        Kept = new Buffer(Here(calls));
    }

    // The last branch is never taken while the method is hot, so the JIT moves it away.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Branches(int which, Calls calls)
    {
        if (which == 0)
            Kept = new Buffer(Here(calls));
        else if (which == 1)
            Note(GCHandle.Alloc(new byte[16], Pinned), calls);
        else
            Kept = new Buffer(Here(calls));
        Kept = calls;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void TwoCalls(Calls calls)
    {
        Wrap(Here(calls));
        Kept = calls;
        Wrap(Here(calls));
        Kept = null;
    }

    static void Wrap(Calls calls)
    {
        Kept = new Buffer(Here(calls));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Guarded(Calls calls)
    {
        try
        {
            lock (ledger)
                Note(GCHandle.Alloc(new byte[16], Pinned), calls);
        }
        finally
        {
            Kept = new Buffer(Here());
        }
    }

    // The runtime replaces this method's code while it runs.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LongLoop(int loops, Calls calls)
    {
        for (int i = 0; i < loops; i++)
        {
            if (i % (loops / 2) == 0)
                Note(GCHandle.Alloc(new byte[16], Pinned), calls);
            if (i == loops - 1)
                Kept = new Buffer(Here(calls));
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Nested(Calls calls)
    {
        void Local(Calls outer)
        {
            Note(GCHandle.Alloc(new byte[16], Pinned), outer);
        }
        Calls invocation = null;
        lambda = () =>
        {
            Note(GCHandle.Alloc(new byte[16], Pinned), invocation);
        };
        Local(Here(calls));
        invocation = Here(calls); lambda();
        foreach (int step in Steps(Here(calls)))
            Kept = null;
    }

    static IEnumerable<int> Steps(Calls loop)
    {
        yield return 1;
        Note(GCHandle.Alloc(new byte[16], Pinned), loop);
    }
}
