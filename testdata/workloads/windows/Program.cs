// A server whose connections are idle, for Windows. Build it with build.sh, and run
//   dotnet Chat.dll serve CONNECTIONS    prints "ready PID", and runs until its input ends
//   dotnet Chat.dll dump PID FLAGS FILE  writes a minidump of another process
// While it serves, each line of input is a step, after which it prints "done".
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Chat;

static class Program
{
    static void Main(string[] args)
    {
        if (args[0] == "dump")
        {
            Dumper.Write(int.Parse(args[1]), Convert.ToUInt32(args[2], 16), args[3]);
            return;
        }
        Server.Open(int.Parse(args[1]));
        Console.WriteLine($"ready {Environment.ProcessId}");
        for (string step; (step = ReadLine()) != null;)
        {
            switch (step)
            {
                case "compact": GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true); break;
                case "others": Others.Start(); break;
                case "block-finalizers": Blocker.Block(); break;
                case "ledger": Ledger.Print(); break;
                default: throw new ArgumentException($"there is no step {step}");
            }
            Console.WriteLine("done");
        }
    }

    // Console.ReadLine would pin its buffer while it waits, which a dump cannot prove.
    static unsafe string ReadLine()
    {
        const int StandardInput = -10;
        string line = "";
        for (byte next; ReadFile(GetStdHandle(StandardInput), &next, 1, out int read, 0) && read == 1; line += (char)next)
            if (next == '\n')
                return line;
        return null;
    }

    [DllImport("kernel32")]
    static extern nint GetStdHandle(int which);

    [DllImport("kernel32")]
    static extern unsafe bool ReadFile(nint file, byte* buffer, int length, out int read, nint overlapped);
}

// Finalizers would change the heap between a recording and a dump.
sealed class Blocker
{
    static readonly ManualResetEventSlim blocked = new();

    public static void Block()
    {
        Abandon();
        GC.Collect();
        blocked.Wait();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Abandon() => _ = new Blocker();

    ~Blocker()
    {
        blocked.Set();
        Thread.Sleep(Timeout.Infinite);
    }
}
