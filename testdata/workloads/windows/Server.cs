using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;
using System.Runtime.InteropServices;
using System.Threading.Tasks;

namespace Chat;

// On Windows, a read that waits pins its buffer.
sealed class Connection(Socket socket)
{
    readonly byte[] buffer = new byte[4096];

    public async Task Listen()
    {
        ValueTask<int> read = socket.ReceiveAsync(buffer.AsMemory(), SocketFlags.None);
        Ledger.Add("read", "Chat.Connection.Listen", buffer);
        await read;
    }
}

static class Server
{
    static readonly List<Connection> connections = new(1000);
    static readonly List<Socket> clients = new(1000);
    static readonly Socket listener = new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);

    public static void Open(int count)
    {
        listener.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        listener.Listen();
        var sockets = new Socket[count];
        for (int i = 0; i < count; i++)
            sockets[i] = Accept();
        // What each request needed lies between the buffers, until all have been pinned.
        var requests = new List<byte[]>(count);
        foreach (Socket socket in sockets)
        {
            requests.Add(new byte[60_000]);
            var connection = new Connection(socket);
            connections.Add(connection);
            _ = connection.Listen();
        }
        GC.Collect();
        GC.Collect();
        requests.Clear();
    }

    // Returns the server's end of a connection whose client neither sends nor reads.
    public static Socket Accept()
    {
        var client = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
        client.Connect(listener.LocalEndPoint);
        clients.Add(client);
        return listener.Accept();
    }
}

// The program's own account of its pinned buffers.
static class Ledger
{
    static readonly List<(string Operation, string Awaiter, long Address)> entries = new(1000);

    public static void Add(string operation, string awaiter, byte[] pinned)
    {
        const int HeaderBytes = 16;
        entries.Add((operation, awaiter, Marshal.UnsafeAddrOfPinnedArrayElement(pinned, 0) - HeaderBytes));
    }

    public static void Print()
    {
        foreach (var (operation, awaiter, address) in entries)
            Console.WriteLine($"0x{address:x} {operation} {awaiter}".TrimEnd());
    }
}
