// The workload that tests dump. Build it with build.sh, and run
//   dotnet Dumped.dll [STEP]...
// It takes steps as the .NET workload does. While it waits it pins nothing and
// allocates nothing, so a dump and a recording see the same heap.
using System;
using System.Buffers.Text;
using System.Runtime.InteropServices;
using System.Text;

namespace Dumped;

static unsafe class Program
{
    [DllImport("libc")] static extern nint read(int file, byte* data, nint length);
    [DllImport("libc")] static extern nint write(int file, byte* data, nint length);

    static void Main(string[] args)
    {
        foreach (string step in args)
            Do(step);
        Say($"ready {Environment.ProcessId}\n");
        while (DoNext())
            Say("done\n"u8);
    }

    static bool DoNext()
    {
        byte* line = stackalloc byte[100];
        int length = 0;
        for (; length == 0 || line[length - 1] != '\n'; length++)
            if (length == 100 || read(0, line + length, 1) != 1)
                return false;
        Do(Encoding.ASCII.GetString(line, length - 1));
        return true;
    }

    static void Do(string step)
    {
        string[] words = step.Split(':');
        int Number(int position) => int.Parse(words[position]);
        switch (words[0])
        {
            case "shapes": Shapes.Make(); break;
            case "primitives": Primitives.Make(); break;
            case "visits": Visits.Open(Number(1), shared: Number(2) > 1); break;
            case "clear": Visits.Clear(words[1]); break;
            case "loaded": Loaded.Make(); break;
            case "roots": Roots.Make(); break;
            case "fixed": Roots.BlockInFixed(); break;
            case "finalizers": Roots.BlockFinalizers(); break;
            case "scatter": Server.Accept(Number(1)); break;
            case "upload": Server.UploadForever(); break;
            case "switch": Switch.Flip(); break;
            case "overrun": Codec.Overrun(Number(1), (byte)Number(2)); break;
            case "wild": Codec.WriteWild(); break;
            case "spin": Server.Spin(Number(1)); break;
            case "compact": GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true); break;
            case "committed": PrintCommitted(); break;
            case "ledger": Ledger.Print(); break;
            case "abort": Environment.FailFast("as asked"); break;
            default: throw new ArgumentException($"there is no step {step}");
        }
    }

    // The runtime's figure is as of the last collection. Asking for it allocates, and
    // so may commit more: that is why the second collection's figure is the one printed.
    static void PrintCommitted()
    {
        long committed = 0;
        for (int i = 0; i < 2; i++)
        {
            GC.Collect();
            committed = GC.GetGCMemoryInfo().TotalCommittedBytes;
        }
        Span<byte> digits = stackalloc byte[24];
        Utf8Formatter.TryFormat(committed, digits, out int length);
        digits[length] = (byte)'\n';
        Say(digits[..(length + 1)]);
    }

    public static void Say(string text) => Say(Encoding.UTF8.GetBytes(text));

    static void Say(ReadOnlySpan<byte> text)
    {
        fixed (byte* start = text)
            for (nint done = 0; done < text.Length;)
                done += Math.Max(0, write(1, start + done, text.Length - done));
    }
}
