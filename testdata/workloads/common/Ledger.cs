// The program's own account of its pins, which tests hold a capture against.
using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Workload
{
    enum Purpose { Channel, Leak, Literal, Computed, Pool, Fixed, Cache, Retargeted, Bare }

    // The entries lie outside the managed heap, so keeping them changes no snapshot.
    // One thread at a time may use the ledger.
    static unsafe class Ledger
    {
        struct Entry
        {
            public Purpose Purpose;
            public long Handle, Data;
            public int Since, Until;
        }

        const int Capacity = 100000, StillPinned = -1;
        static readonly Entry* entries = (Entry*)Marshal.AllocHGlobal(Capacity * sizeof(Entry));
        static int count;

        // The number of snapshots so far. A pin is in snapshot N if since < N <= until.
        public static int Snapshots;

        public static void Pinned(Purpose purpose, GCHandle handle)
        {
            Add(purpose, (long)GCHandle.ToIntPtr(handle), handle.AddrOfPinnedObject());
        }

        public static void Fixed(IntPtr data)
        {
            Add(Purpose.Fixed, 0, data);
        }

        public static void Release(GCHandle handle)
        {
            long number = (long)GCHandle.ToIntPtr(handle);
            for (int i = 0; i < count; i++)
                if (entries[i].Handle == number && entries[i].Until == StillPinned)
                    entries[i].Until = Snapshots;
            handle.Free();
        }

        static void Add(Purpose purpose, long handle, IntPtr data)
        {
            if (count == Capacity)
                throw new InvalidOperationException("the ledger is full");
            entries[count++] = new Entry { Purpose = purpose, Handle = handle, Data = (long)data, Since = Snapshots, Until = StillPinned };
        }

        // One line for each pin: pin PURPOSE HANDLE DATA-ADDRESS SINCE UNTIL.
        public static void Print()
        {
            var text = new StringBuilder();
            for (int i = 0; i < count; i++)
            {
                Entry e = entries[i];
                text.AppendFormat("pin {0} {1} 0x{2:x} {3} {4}\n", e.Purpose, e.Handle, e.Data, e.Since, e.Until);
            }
            Console.Write(text);
        }
    }
}
