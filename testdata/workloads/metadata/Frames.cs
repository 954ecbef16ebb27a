// Prints, for frames of the runtime's precompiled libraries, where the runtime itself
// says that they stand: "TOKEN NATIVE-OFFSET IL-OFFSET ASSEMBLY".
using System;
using System.Collections;
using System.Diagnostics;
using System.Reflection;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;

namespace Workload;

sealed class Frames : IComparer
{
    public static void PrintMany()
    {
        var thread = new Thread(() => Print());
        thread.Start();
        thread.Join();
        Task.Factory.StartNew(() => Print(), TaskCreationOptions.LongRunning).Wait();
        var cancellation = new CancellationTokenSource();
        cancellation.Token.Register(() => Print());
        cancellation.Cancel();
        new ArrayList { 1, 2 }.Sort(new Frames());
        new SortedList(new Frames()) { { 1, 1 }, { 2, 2 } }.Clear();
        Regex.Replace("a", "a", _ => Print().ToString());
        typeof(Frames).GetMethod(nameof(Print)).Invoke(null, null);
    }

    public int Compare(object a, object b) => Print() + (int)a - (int)b;

    public static int Print()
    {
        foreach (StackFrame frame in new StackTrace().GetFrames())
        {
            MethodBase method = frame.GetMethod();
            if (method.Module != typeof(Frames).Module && !method.IsGenericMethod && method.DeclaringType is { IsGenericType: false })
                Console.WriteLine($"{method.MetadataToken} {frame.GetNativeOffset()} {frame.GetILOffset()} {method.Module.FullyQualifiedName}");
        }
        return 0;
    }
}
