// Every kind of root.
using System;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Dumped;

static class PerThread<T>
{
    [ThreadStatic] public static T[] Scratch;
}

static class Unfinished
{
    public static ManualResetEventSlim Started;

    public static class Forever
    {
        [ThreadStatic] static object early;

        static Forever()
        {
            Note(typeof(Forever), nameof(early), new WeakReference(early = new object()));
            Started.Set();
            Thread.Sleep(Timeout.Infinite);
        }
    }

    static void Note(Type type, string field, WeakReference value)
    {
        int thread = Ledger.gettid();
        Ledger.Entries.Add(() => Ledger.Static(type, field, value.Target, thread));
    }
}

static unsafe class Roots
{
    const string Literal = "a literal, pinned";
    // More than one segment of a handle table holds.
    const int ManyHandles = 9000;

    [ThreadStatic] static object perThread;
    static object key;
    static byte[] onPinnedHeap;
    static DependentHandle dependent;

    public static void Make()
    {
        OnNewThread(() => perThread = new object(), stays: false);
        for (int i = 0; i < 3; i++)
            OnNewThread(FillThreadStatics, stays: true);
        // The server collector keeps the handles of each processor apart.
        for (int processor = 0; processor < Math.Min(Environment.ProcessorCount, 4); processor++)
            OnNewThread(() => MakeHandles(processor), stays: false);

        // While its constructor runs, a type's thread statics are kept apart.
        using var constructing = Unfinished.Started = new ManualResetEventSlim();
        new Thread(() => RuntimeHelpers.RunClassConstructor(typeof(Unfinished.Forever).TypeHandle)) { IsBackground = true }.Start();
        constructing.Wait();

        GCHandle.Alloc(null, GCHandleType.Pinned);
        dependent = new(key = new object(), new int[2]);
        onPinnedHeap = GC.AllocateArray<byte>(500, pinned: true);
        Keep(GCHandleType.Pinned, Literal);
        Keep(GCHandleType.Pinned, new string('é', 300));
        Ledger.Statics(typeof(Roots));
        Ledger.Entries.Add(() => Ledger.Line("dependent", Ledger.AddressOf(key), Ledger.AddressOf(dependent.Dependent)));
        Ledger.Entries.Add(() => Ledger.Line("literal", Ledger.AddressOf(Literal)));
    }

    static void OnNewThread(Action action, bool stays)
    {
        using var done = new ManualResetEventSlim();
        var thread = new Thread(() => { action(); done.Set(); Thread.Sleep(stays ? Timeout.Infinite : 0); }) { IsBackground = true };
        thread.Start();
        done.Wait();
        if (!stays)
            thread.Join();
    }

    // The ledger holds them weakly, so that only the statics keep them alive.
    static void FillThreadStatics()
    {
        int thread = Ledger.gettid();
        WeakReference plain = new(perThread = new object()), generic = new(PerThread<string>.Scratch = new string[1]);
        Ledger.Entries.Add(() => Ledger.Static(typeof(Roots), nameof(perThread), plain.Target, thread));
        Ledger.Entries.Add(() => Ledger.Static(typeof(PerThread<string>), "Scratch", generic.Target, thread));
    }

    [DllImport("libc")] static extern int sched_setaffinity(int thread, nint bytes, ulong* mask);

    static void MakeHandles(int processor)
    {
        ulong mask = 1ul << processor;
        sched_setaffinity(0, sizeof(ulong), &mask);
        for (int i = 0; i < (processor == 0 ? ManyHandles : 20); i++)
            Keep(GCHandleType.Normal, new object());
        Keep(GCHandleType.Pinned, new byte[64]);
        Keep(GCHandleType.Pinned, new object());
        Keep(GCHandleType.Weak, typeof(Roots));
        Keep(GCHandleType.WeakTrackResurrection, typeof(Roots));
    }

    static void Keep(GCHandleType kind, object target)
    {
        GCHandle handle = GCHandle.Alloc(target, kind);
        // The low bit of a pinned handle's value says that it pins.
        Ledger.Entries.Add(() => Ledger.Line("handle", kind, (ulong)GCHandle.ToIntPtr(handle) & ~1ul, Ledger.AddressOf(handle.Target)));
    }

    public static void BlockInFixed()
    {
        using var inside = new ManualResetEventSlim();
        new Thread(() =>
        {
            fixed (byte* data = new byte[777])
            {
                (ulong buffer, int thread) = ((ulong)data - 16, Ledger.gettid());
                Ledger.Entries.Add(() => Ledger.Line("fixed", buffer, thread));
                inside.Set();
                Thread.Sleep(Timeout.Infinite);
                *data = 1;
            }
        }) { IsBackground = true }.Start();
        inside.Wait();
    }

    static readonly SemaphoreSlim finalizerBlocked = new(0);

    sealed class Blocker
    {
        ~Blocker()
        {
            finalizerBlocked.Release();
            Thread.Sleep(Timeout.Infinite);
        }
    }

    sealed class Waiter { ~Waiter() => GC.KeepAlive(this); }

    public static void BlockFinalizers()
    {
        OnNewThread(() => GC.KeepAlive(new Blocker()), stays: false);
        GC.Collect();
        finalizerBlocked.Wait();
        OnNewThread(() =>
        {
            var waiter = new WeakReference(new Waiter(), trackResurrection: true);
            Ledger.Entries.Add(() => Ledger.Line("finalizable", Ledger.AddressOf(waiter.Target)));
        }, stays: false);
        GC.Collect();
    }
}
