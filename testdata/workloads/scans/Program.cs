// The service of docs/investigation.md, with its own load. Build it with build.sh, and run
//   dotnet Scans.dll SECONDS
// It uploads pages to itself for that long. Every third page is blank, and is refused.
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.Hosting;

namespace Scans;

static class Program
{
    public const int PageBytes = 80_000;

    static async Task Main(string[] args)
    {
        var builder = WebApplication.CreateEmptyBuilder(new WebApplicationOptions());
        builder.WebHost.UseKestrelCore().ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, 0));
        var app = builder.Build();
        app.Run(Uploads.AcceptAsync);
        await app.StartAsync();
        Console.WriteLine($"ready {Environment.ProcessId}");

        using var client = new HttpClient { BaseAddress = new Uri(app.Urls.Single()) };
        var page = new byte[PageBytes];
        var clock = Stopwatch.StartNew();
        for (int i = 0; clock.Elapsed.TotalSeconds < int.Parse(args[0]); i++)
        {
            page[0] = (byte)(i % 3);
            using var answer = await client.PostAsync("/", new ByteArrayContent(page));
            await Task.Delay(2);
        }
        await app.StopAsync();
    }
}

static class Uploads
{
    public static async Task AcceptAsync(HttpContext context)
    {
        var page = new byte[Program.PageBytes];
        await context.Request.Body.ReadExactlyAsync(page);
        try
        {
            await context.Response.WriteAsync(Barcodes.Read(page));
        }
        catch (InvalidDataException)
        {
            context.Response.StatusCode = StatusCodes.Status400BadRequest;
        }
    }
}

// It stands in for a native library, which writes its answer to an address.
static class Native
{
    public static unsafe int Decode(byte[] page, IntPtr text)
    {
        if (page[0] == 0)
            throw new InvalidDataException("the page is blank");
        "4006381333931"u8.CopyTo(new Span<byte>((void*)text, 13));
        return 13;
    }
}
