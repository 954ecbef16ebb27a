// Mono's own HTTP server and client, talking on loopback, with a collection after
// each request. Nearly all that runs is the class library's asynchronous socket code.
using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;

static class Server
{
    static void Main()
    {
        int port = FreePort();
        var listener = new HttpListener();
        listener.Prefixes.Add($"http://127.0.0.1:{port}/");
        listener.Start();
        Task.Run(() => Serve(listener));
        var idle = new List<TcpClient>();
        for (int i = 0; i < 8; i++)
        {
            // A client that says nothing leaves a read pending in the server.
            idle.Add(new TcpClient("127.0.0.1", port));
            using (var client = new WebClient { Proxy = null })
                Console.WriteLine(client.DownloadDataTaskAsync($"http://127.0.0.1:{port}/{i}").Result.Length);
            GC.Collect();
        }
        GC.KeepAlive(idle);
    }

    static async Task Serve(HttpListener listener)
    {
        while (true)
        {
            HttpListenerResponse response = (await listener.GetContextAsync()).Response;
            await response.OutputStream.WriteAsync(new byte[4096], 0, 4096);
            response.Close();
        }
    }

    static int FreePort()
    {
        var probe = new TcpListener(IPAddress.Loopback, 0);
        probe.Start();
        int port = ((IPEndPoint)probe.LocalEndpoint).Port;
        probe.Stop();
        return port;
    }
}
