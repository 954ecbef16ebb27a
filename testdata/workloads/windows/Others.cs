// One of each other kind of operation that pins a buffer.
using System;
using System.Collections.Generic;
using System.IO;
using System.IO.Pipes;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;

namespace Chat;

static class Others
{
    static readonly List<object> kept = new();
    static volatile int sends;

    public static void Start()
    {
        _ = Flood(Keep(Server.Accept()));
        for (int before = -1; before != sends; Thread.Sleep(1000))
            before = sends;
        _ = ReadThroughTask(Keep(new NetworkStream(Server.Accept())));
        _ = ReadPipe(Pipe());
        _ = WritePipe(Pipe());
        _ = ReadFile(SlowFile());

        // A list of buffers is pinned from when it is set, whether an operation uses it or not.
        Keep(Server.Accept()).ReceiveAsync(WithBufferList("read"));
        WithBufferList("idle");
    }

    // The first sends fit into the system's buffers. The array is large, so that it stays
    // where it is between two of them.
    static async Task Flood(Socket socket)
    {
        var buffer = new byte[1 << 20];
        Ledger.Add("write", "Chat.Others.Flood", buffer);
        for (; ; sends++)
            await socket.SendAsync(buffer.AsMemory(), SocketFlags.None);
    }

    static async Task ReadThroughTask(NetworkStream stream)
    {
        var buffer = new byte[100];
        Task<int> read = stream.ReadAsync(buffer, 10, 50);
        Ledger.Add("read", "Chat.Others.ReadThroughTask", buffer);
        await read;
    }

    // Here the framework's own asynchronous method awaits the read, on this one's behalf.
    static async Task ReadPipe(Stream pipe)
    {
        var buffer = new byte[100];
        ValueTask read = pipe.ReadExactlyAsync(buffer);
        Ledger.Add("read", "Chat.Others.ReadPipe", buffer);
        await read;
    }

    static async Task WritePipe(Stream pipe)
    {
        var buffer = new byte[80_000];
        ValueTask write = pipe.WriteAsync(buffer.AsMemory());
        Ledger.Add("write", "Chat.Others.WritePipe", buffer);
        await write;
    }

    static async Task ReadFile(Stream file)
    {
        var buffer = new byte[100];
        ValueTask<int> read = file.ReadAsync(buffer.AsMemory());
        Ledger.Add("read-or-write", "Chat.Others.ReadFile", buffer);
        await read;
    }

    static SocketAsyncEventArgs WithBufferList(string operation)
    {
        byte[] first = new byte[10], second = new byte[20];
        var args = Keep(new SocketAsyncEventArgs { BufferList = [first, second] });
        Ledger.Add(operation, "", first);
        Ledger.Add(operation, "", second);
        return args;
    }

    // Returns one end of a pipe whose other end does nothing.
    static PipeStream Pipe()
    {
        NamedPipeServerStream server = Listen(out string name);
        Keep(new NamedPipeClientStream(name)).Connect();
        server.WaitForConnection();
        return server;
    }

    // A read of a real file would complete.
    static FileStream SlowFile()
    {
        Listen(out string name);
        return Keep(new FileStream(@"\\.\pipe\" + name, FileMode.Open, FileAccess.Read, FileShare.ReadWrite, 0, useAsync: true));
    }

    static NamedPipeServerStream Listen(out string name)
    {
        name = Guid.NewGuid().ToString();
        return Keep(new NamedPipeServerStream(name, PipeDirection.InOut, 1, PipeTransmissionMode.Byte, PipeOptions.Asynchronous, 100, 100));
    }

    static T Keep<T>(T thing)
    {
        kept.Add(thing);
        return thing;
    }
}
