// The endpoints that keep a connection for long.
using System.IO;
using System.IO.Pipelines;
using System.Net.WebSockets;
using System.Text.Json;
using System.Threading;
using System.Threading.Tasks;

namespace Gallery;

// Answers each message on a WebSocket with the latest photos.
sealed class Feed(Catalog catalog)
{
    public async Task ServeAsync(WebSocket socket, CancellationToken aborted)
    {
        var request = new byte[256];
        while ((await socket.ReceiveAsync(request, aborted)).MessageType != WebSocketMessageType.Close)
            await socket.SendAsync(JsonSerializer.SerializeToUtf8Bytes(catalog.Latest(5)), WebSocketMessageType.Text, true, aborted);
        await socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, null, aborted);
    }
}

// Takes a whole album in one request. What has arrived waits in Kestrel's buffers
// until the rest is there, so slow clients make Kestrel's pool grow.
sealed class Albums
{
    long waiting;

    // The bytes of the albums that are still arriving.
    public long Waiting => Interlocked.Read(ref waiting);

    public async Task ImportAsync(PipeReader body)
    {
        long arrived = 0;
        try
        {
            for (bool whole = false; !whole;)
            {
                ReadResult read = await body.ReadAsync();
                Interlocked.Add(ref waiting, read.Buffer.Length - arrived);
                (arrived, whole) = (read.Buffer.Length, read.IsCompleted);
                body.AdvanceTo(whole ? read.Buffer.End : read.Buffer.Start, read.Buffer.End);
            }
        }
        catch (IOException)
        {
            // The client has left.
        }
        finally
        {
            Interlocked.Add(ref waiting, -arrived);
        }
    }
}
