// The Mono workloads. Build them with
//   mcs -unsafe -optimize+ -out:workload.exe common/*.cs mono/*.cs
// and run "mono workload.exe SCENARIO [NUMBER]...". Under the profiler's heapshot
// option each Snapshot() is one heapshot, and the runtime adds one at exit.
using System;
using System.Threading;

namespace Workload
{
    static class Program
    {
        static string[] arguments;

        static int Main(string[] args)
        {
            arguments = args;
            switch (args.Length > 0 ? args[0] : "")
            {
                case "scatter": Scatter(Number(1, 100)); break;
                case "leak": Leak(Number(1, 50)); break;
                case "mixed": Mixed(Number(1, 20)); break;
                case "pool": Apart(() => Pool.Create(1 << 20)); Snapshot(); break;
                case "cache": SparseCache(Number(1, 200), Number(2, 480), Number(3, 16), Number(4, 1)); break;
                case "pressure": Pressure(Number(1, 500), Number(2, 4096), Number(3, 512)); break;
                case "race": Oddities.Race(Number(1, 2000)); Snapshot(); break;
                case "domain": SecondDomain(); break;
                case "busy": Oddities.Busy(Number(1, 500)); break;
                case "serve": Serve(); break;
                case "exit": return Number(1, 0);
                case "big": Apart(() => Tree.Grow(Number(1, 5000000))); break; // for heapshot-on-shutdown
                default:
                    Console.Error.WriteLine("scenarios: scatter leak mixed pool cache pressure race domain busy serve exit big");
                    return 2;
            }
            Ledger.Print();
            return 0;
        }

        static void Scatter(int channels)
        {
            Apart(() => Channels.Open(channels, 4096, 12 << 10));
            Snapshot();
            Apart(Channels.CloseHalf);
            Snapshot();
        }

        static void Leak(int eachRound)
        {
            for (int round = 0; round < 3; round++)
            {
                Apart(() => Leaks.Forget(eachRound, 1000, 4 << 10));
                Snapshot();
            }
        }

        static void Mixed(int count)
        {
            Apart(() =>
            {
                Channels.Open(count, 4096, 12 << 10);
                Leaks.Forget(count, 1000, 4 << 10);
                Strings.PinLiteral();
                Strings.PinComputed();
                Pool.Create(200000);
                Oddities.Retarget();
                Oddities.PinNull();
                Oddities.HoldWithoutPinning();
            });
            Reader.Block();
            Snapshot();
            Apart(Channels.CloseHalf);
            Reader.Finish();
            Snapshot();
        }

        // Snapshot 3 has the pins in sparse major blocks. Then one pin in every
        // releaseEvery is released, and snapshot 5 shows what the collector made of it.
        static void SparseCache(int survivors, int bytes, int oneIn, int releaseEvery)
        {
            Apart(() => Cache.Fill(survivors * oneIn, bytes));
            Snapshot();
            Apart(() => Cache.PinSurvivors(oneIn));
            Snapshot();
            Snapshot();
            Apart(() => Cache.Release(releaseEvery));
            Snapshot();
            Snapshot();
        }

        // Counts the minor collections that a fixed amount of garbage takes, past pins.
        static void Pressure(int channels, int bytes, int garbageMiB)
        {
            Apart(() => Channels.Open(channels, bytes, 3 * bytes));
            Snapshot();
            int before = GC.CollectionCount(0);
            Garbage.Make((long)garbageMiB << 20);
            Console.WriteLine("minor-collections {0}", GC.CollectionCount(0) - before);
        }

        // Unloading a domain releases its handles without a word to the profiler.
        static void SecondDomain()
        {
            AppDomain domain = AppDomain.CreateDomain("plugin");
            domain.DoCallBack(() => Leaks.Forget(3, 1000, 4 << 10));
            Snapshot();
            AppDomain.Unload(domain);
            Apart(() => Leaks.Forget(1, 1000, 0));
            Snapshot();
        }

        // Obeys standard input, a line at a time, until it ends.
        static void Serve()
        {
            Apart(() => Channels.Open(10, 4096, 12 << 10));
            Console.WriteLine("ready {0}", System.Diagnostics.Process.GetCurrentProcess().Id);
            for (string line; (line = Console.ReadLine()) != null;)
            {
                if (line == "collect")
                    Snapshot();
                Console.WriteLine("done {0}", line);
            }
        }

        static void Snapshot()
        {
            GC.Collect();
            Ledger.Snapshots++;
        }

        // Any stale word on a stack pins, so the work is done on a thread that ends.
        static void Apart(ThreadStart work)
        {
            var thread = new Thread(work) { Name = "worker" };
            thread.Start();
            thread.Join();
            Thread.Sleep(25); // Join returns before the stack is gone
        }

        static int Number(int position, int otherwise)
        {
            return position < arguments.Length ? int.Parse(arguments[position]) : otherwise;
        }
    }
}
