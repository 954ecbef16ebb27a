// A photo service on Kestrel, with its own load. Build it with build.sh, and run
//   dotnet Gallery.dll [STEP]...
// After the steps of its arguments it prints "ready PID". Then it does each line of
// standard input as a step, and prints "done", until the input ends. The steps are:
//   early-return      from now on, a rejected upload drops the handle of its palette
//   careless-caller   from now on, thumbnails are kept, and never disposed
//   finalizer         from now on, encoders are left to their finalizers
//   slow-clients[:N]  N clients, or 400, stall in an upload and then leave
//   load:N            N rounds of requests, as fast as they go
//   start, stop       steady load in the background: 50 rounds a second, for at most 10 minutes
//   collect           a full collection, and the finalizers that it wakes
//   ledger            print how many handles are pinned, by purpose
using System;
using System.Linq;
using System.Net;
using System.Net.WebSockets;
using System.Threading.Tasks;
using Gallery;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

var builder = WebApplication.CreateBuilder(new WebApplicationOptions { ContentRootPath = AppContext.BaseDirectory });
builder.Logging.SetMinimumLevel(LogLevel.Error);
builder.WebHost.ConfigureKestrel(kestrel =>
{
    kestrel.Listen(IPAddress.Loopback, 0);
    kestrel.Limits.MinRequestBodyDataRate = null;
});
builder.Services
    .AddSingleton<Faults>().AddSingleton<Ledger>().AddSingleton(new ScratchPool())
    .AddSingleton<Catalog>().AddSingleton<Viewers>().AddSingleton<Watermarks>().AddSingleton<Albums>()
    .AddScoped<Uploads>().AddScoped<Thumbnails>().AddScoped<Exports>().AddScoped<Feed>();

var app = builder.Build();
app.UseWebSockets();
app.MapGet("/photos", (Catalog catalog) => catalog.Latest(20));
app.MapPut("/photos/{id}", async (int id, HttpRequest request, Uploads uploads) =>
    await uploads.AcceptAsync(id, request.Body) ? Results.Ok() : Results.BadRequest());
app.MapGet("/photos/{id}/thumbnail", (int id, int viewer, Viewers viewers, Thumbnails thumbnails) =>
    Results.Bytes(thumbnails.Render(viewers.Find(viewer), id)));
app.MapGet("/photos/{id}/export", async (int id, Exports exports) => Results.Bytes(await exports.ExportAsync(id)));
app.MapPost("/albums", (HttpRequest request, Albums albums) => albums.ImportAsync(request.BodyReader));
app.Map("/feed", async (HttpContext context, Feed feed) =>
{
    using WebSocket socket = await context.WebSockets.AcceptWebSocketAsync();
    await feed.ServeAsync(socket, context.RequestAborted);
});
app.Start();

var faults = app.Services.GetRequiredService<Faults>();
var load = new Load(new Uri(app.Urls.Single()), app.Services.GetRequiredService<Albums>());
// The steps are awaited on the main thread, so that the console blocks none of the pool's.
// The console's buffer is pinned during each read, so it should be old and low.
_ = Console.In;
foreach (string step in args)
    DoAsync(step).GetAwaiter().GetResult();
Console.WriteLine($"ready {Environment.ProcessId}");
for (string step; (step = Console.ReadLine()) != null;)
{
    DoAsync(step).GetAwaiter().GetResult();
    Console.WriteLine("done");
}
load.StopAsync().GetAwaiter().GetResult();

async Task DoAsync(string step)
{
    string[] words = step.Split(':');
    switch (words[0])
    {
        case "early-return": faults.EarlyReturn = true; break;
        case "careless-caller": faults.CarelessCaller = true; break;
        case "finalizer": faults.Finalizer = true; break;
        case "slow-clients": await load.SlowClientsAsync(words.Length > 1 ? int.Parse(words[1]) : 400); break;
        case "load": await load.RunAsync(int.Parse(words[1])); break;
        case "start": load.Start(); break;
        case "stop": await load.StopAsync(); break;
        case "collect": GC.Collect(); GC.WaitForPendingFinalizers(); break;
        case "ledger": app.Services.GetRequiredService<Ledger>().Print(); break;
        default: throw new ArgumentException($"there is no step {step}");
    }
}
