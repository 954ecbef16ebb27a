// Heap shapes, and uses of handles, that matter to SGen and its profiler.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workload
{
    // Entries that are promoted together, of which a few survive and are pinned.
    static class Cache
    {
        static byte[][] entries;
        static GCHandle[] handles;

        public static void Fill(int count, int bytes)
        {
            entries = new byte[count][];
            for (int i = 0; i < count; i++)
                entries[i] = new byte[bytes];
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void PinSurvivors(int oneIn)
        {
            handles = new GCHandle[entries.Length / oneIn];
            for (int i = 0; i < entries.Length; i++)
            {
                if (i % oneIn != 0)
                    entries[i] = null;
                else
                    Ledger.Pinned(Purpose.Cache, handles[i / oneIn] = GCHandle.Alloc(entries[i], GCHandleType.Pinned));
            }
        }

        public static void Release(int every)
        {
            for (int i = 0; i < handles.Length; i += every)
                Ledger.Release(handles[i]);
        }
    }

    // A binary tree with cross references, for benchmarks. A quarter of the objects
    // are small arrays and strings, and one object in 800 is pinned.
    class Tree
    {
        static Tree root;
        public Tree Low, High;
        public object Value;
        public long Key;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Grow(int objects)
        {
            var random = new Random(7);
            var all = new Tree[objects / 4 * 3];
            for (int key = 0; key < all.Length; key++)
                all[key] = new Tree { Key = key };
            for (int key = 0; key < all.Length; key++)
            {
                Tree tree = all[key];
                tree.Low = 2 * key + 1 < all.Length ? all[2 * key + 1] : null;
                tree.High = 2 * key + 2 < all.Length ? all[2 * key + 2] : null;
                switch (key % 6)
                {
                    case 0: tree.Value = new byte[random.Next(8, 128)]; break;
                    case 3: tree.Value = new string('v', random.Next(1, 41)); break;
                    default: tree.Value = all[random.Next(key)]; break;
                }
            }
            GC.Collect(0);
            for (int key = 0; key < all.Length; key += 600)
                GCHandle.Alloc(all[key].Value, GCHandleType.Pinned);
            root = all[0];
            Console.WriteLine("trees {0}", root.Key + all.Length);
        }
    }

    static class Oddities
    {
        class Held { }

        static readonly ConditionalWeakTable<object, Held> table = new ConditionalWeakTable<object, Held>();
        static object[] wide;
        [ThreadStatic] static byte[] scratch;

        // The profiler hears of the first target only.
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Retarget()
        {
            GCHandle handle = GCHandle.Alloc(new byte[100], GCHandleType.Pinned);
            handle.Target = new byte[200];
            Ledger.Pinned(Purpose.Retargeted, handle);
        }

        public static void PinNull()
        {
            GCHandle.Alloc(null, GCHandleType.Pinned);
        }

        public static void HoldWithoutPinning()
        {
            wide = new object[300];
            for (int i = 0; i < wide.Length; i++)
                wide[i] = new object();
            table.Add(wide, new Held());
            GCHandle.Alloc(new Held(), GCHandleType.Normal);
            GCHandle.Alloc(wide, GCHandleType.Weak);
        }

        // Threads that take one another's handle numbers as fast as they can.
        public static void Race(int pinsEach)
        {
            OnThreads(() =>
            {
                for (int i = 0; i < pinsEach; i++)
                    PinBriefly(0);
            });
        }

        // Pins come and go on several threads while collections of every kind run.
        public static void Busy(int milliseconds)
        {
            int end = Environment.TickCount + milliseconds;
            OnThreads(() =>
            {
                var recent = new Queue<byte[]>();
                while (Environment.TickCount - end < 0)
                {
                    PinBriefly(2 << 10);
                    recent.Enqueue(scratch);
                    if (recent.Count > 20000)
                        recent.Dequeue();
                }
            });
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void PinBriefly(int garbageMeanwhile)
        {
            GCHandle handle = GCHandle.Alloc(scratch = new byte[300], GCHandleType.Pinned);
            Garbage.Make(garbageMeanwhile);
            handle.Free();
        }

        static void OnThreads(ThreadStart work)
        {
            var threads = new List<Thread>();
            for (int i = 0; i < 4; i++)
                threads.Add(new Thread(work));
            threads.ForEach(thread => thread.Start());
            threads.ForEach(thread => thread.Join());
        }
    }
}
