// Ways to pin, good and bad, in C# that both mcs and the .NET compiler accept.
// Tests expect the public methods as pin sites, so none of them may be inlined.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workload
{
    // Receive buffers that stay pinned for as long as their channel is open.
    static class Channels
    {
        class Channel
        {
            public byte[] Buffer;
            public GCHandle Handle;
        }

        static List<Channel> open = new List<Channel>();

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Open(int count, int bufferBytes, int garbageBetween)
        {
            for (int i = 0; i < count; i++)
            {
                var channel = new Channel { Buffer = new byte[bufferBytes] };
                channel.Handle = GCHandle.Alloc(channel.Buffer, GCHandleType.Pinned);
                Ledger.Pinned(Purpose.Channel, channel.Handle);
                open.Add(channel);
                Garbage.Make(garbageBetween);
            }
        }

        public static void CloseHalf()
        {
            for (int i = open.Count - 1; i >= 0; i -= 2)
            {
                Ledger.Release(open[i].Handle);
                open.RemoveAt(i);
            }
        }
    }

    static class Leaks
    {
        // Drops each handle, so that nothing but its pin keeps the buffer alive.
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Forget(int count, int bufferBytes, int garbageBetween)
        {
            for (int i = 0; i < count; i++)
            {
                Ledger.Pinned(Purpose.Leak, GCHandle.Alloc(new byte[bufferBytes], GCHandleType.Pinned));
                Garbage.Make(garbageBetween);
            }
        }
    }

    static class Strings
    {
        public const string Greeting = "a constant that native code was given";

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void PinLiteral()
        {
            Ledger.Pinned(Purpose.Literal, GCHandle.Alloc(Greeting, GCHandleType.Pinned));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void PinComputed()
        {
            Ledger.Pinned(Purpose.Computed, GCHandle.Alloc(new string('c', 70), GCHandleType.Pinned));
        }
    }

    // The cure for scattered pins: one large array, pinned once and lent in slices.
    static class Pool
    {
        static byte[] memory;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Create(int bytes)
        {
            memory = new byte[bytes];
            Ledger.Pinned(Purpose.Pool, GCHandle.Alloc(memory, GCHandleType.Pinned));
        }
    }

    // A thread that waits inside a fixed statement, as one blocked in a read does.
    static class Reader
    {
        static readonly SemaphoreSlim inside = new SemaphoreSlim(0), resume = new SemaphoreSlim(0);
        static Thread thread;

        public static void Block()
        {
            thread = new Thread(Read) { Name = "reader" };
            thread.Start();
            inside.Wait();
        }

        public static void Finish()
        {
            resume.Release();
            thread.Join();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static unsafe void Read()
        {
            fixed (byte* data = new byte[2500])
            {
                Ledger.Fixed((IntPtr)data);
                inside.Release();
                resume.Wait();
                *data = 1;
            }
        }
    }

    static class Garbage
    {
        const int PieceBytes = 512;
        public static object Latest;

        public static void Make(long bytes)
        {
            for (long made = 0; made < bytes; made += PieceBytes)
                Latest = new byte[PieceBytes - 32];
            Latest = null;
        }
    }
}
