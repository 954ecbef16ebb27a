// The service's own clients, which talk to it over loopback.
using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Http;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Gallery;

sealed class Load(Uri service, Albums albums)
{
    const int Subscribers = 8, ViewerCount = 50;
    static readonly TimeSpan Pace = TimeSpan.FromMilliseconds(20), LongestRun = TimeSpan.FromMinutes(10);

    readonly HttpClient http = new(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = service };
    readonly List<ClientWebSocket> subscribers = [];
    CancellationTokenSource stopping = new();
    Task steady = Task.CompletedTask;
    int round;

    public async Task RunAsync(int rounds)
    {
        for (int i = 0; i < rounds; i++)
            await RoundAsync();
    }

    public void Start()
    {
        stopping = new CancellationTokenSource(LongestRun);
        steady = Task.Run(async () =>
        {
            while (!stopping.IsCancellationRequested)
                await Task.WhenAll(RoundAsync(), Task.Delay(Pace));
        });
    }

    public async Task StopAsync()
    {
        stopping.Cancel();
        await steady;
    }

    // A round asks once for everything. Every second upload is no image.
    async Task RoundAsync()
    {
        int id = ++round;
        var file = new byte[12_000];
        file[0] = (byte)(id % 2 == 0 ? 0xff : 0);
        using (HttpResponseMessage answer = await http.PutAsync($"/photos/{id}", new ByteArrayContent(file)))
            if (answer.StatusCode != (file[0] == 0 ? HttpStatusCode.BadRequest : HttpStatusCode.OK))
                throw new InvalidOperationException($"upload {id} was answered with {answer.StatusCode}");
        await Task.WhenAll(
            http.GetByteArrayAsync($"/photos/{id}/thumbnail?viewer={id % ViewerCount}"),
            http.GetByteArrayAsync($"/photos/{id}/export"),
            http.GetStringAsync("/photos"),
            PollFeedAsync(id % Subscribers));
    }

    async Task PollFeedAsync(int subscriber)
    {
        while (subscribers.Count <= subscriber)
        {
            subscribers.Add(new ClientWebSocket());
            await subscribers[^1].ConnectAsync(new Uri($"ws://{service.Authority}/feed"), http, CancellationToken.None);
        }
        await subscribers[subscriber].SendAsync("next"u8.ToArray(), WebSocketMessageType.Text, true, CancellationToken.None);
        var answer = new byte[1024];
        while (!(await subscribers[subscriber].ReceiveAsync(answer, CancellationToken.None)).EndOfMessage)
        {
        }
    }

    // Each client sends half an album, stalls until all have, and leaves.
    public async Task SlowClientsAsync(int count)
    {
        var half = new byte[64 << 10];
        byte[] head = Encoding.ASCII.GetBytes($"POST /albums HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2 * half.Length}\r\n\r\n");
        using var patience = new CancellationTokenSource(TimeSpan.FromMinutes(1));
        var clients = new List<TcpClient>();
        for (int i = 0; i < count; i++)
        {
            clients.Add(new TcpClient());
            await clients[i].ConnectAsync(IPAddress.Loopback, service.Port, patience.Token);
            await clients[i].GetStream().WriteAsync(head, patience.Token);
            await clients[i].GetStream().WriteAsync(half, patience.Token);
        }
        while (albums.Waiting < (long)count * half.Length)
            await Task.Delay(Pace, patience.Token);
        clients.ForEach(client => client.Dispose());
        while (albums.Waiting > 0)
            await Task.Delay(Pace, patience.Token);
    }
}
