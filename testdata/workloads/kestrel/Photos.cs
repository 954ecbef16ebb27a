// The services behind the HTTP endpoints. Three of the faults are here.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading.Tasks;
using Imaging;

namespace Gallery;

sealed record Photo(int Id, string Title, int Bytes, string[] Tags);

// The latest photos. It is bounded, so a healthy service does not grow.
sealed class Catalog
{
    const int Capacity = 500;
    readonly ConcurrentDictionary<int, Photo> photos = new();

    public void Put(Photo photo) => photos[photo.Id % Capacity] = photo;

    public Photo[] Latest(int count) => photos.Values.OrderByDescending(photo => photo.Id).Take(count).ToArray();
}

// Buffers for the codec, pinned once at the start and lent out. This is no fault.
sealed class ScratchPool
{
    public sealed record Scratch(byte[] Bytes, GCHandle Pin);

    public const int Size = 16;
    readonly ConcurrentQueue<Scratch> free = new();

    public ScratchPool()
    {
        for (int i = 0; i < Size; i++)
        {
            var bytes = new byte[4096];
            free.Enqueue(new Scratch(bytes, GCHandle.Alloc(bytes, GCHandleType.Pinned)));
        }
    }

    public void Use(Action<IntPtr> work)
    {
        if (!free.TryDequeue(out Scratch scratch))
            throw new InvalidOperationException("the codec is overloaded");
        try
        {
            work(scratch.Pin.AddrOfPinnedObject());
        }
        finally
        {
            free.Enqueue(scratch);
        }
    }
}

struct Pixel
{
    public byte Red, Green, Blue, Alpha;
}

sealed class Uploads(Catalog catalog, ScratchPool scratch, Faults faults, Ledger ledger)
{
    public async Task<bool> AcceptAsync(int id, Stream body)
    {
        using var upload = new MemoryStream();
        await body.CopyToAsync(upload);
        if (!Decode(upload.ToArray()))
            return false;
        catalog.Put(new Photo(id, $"Photo {id}", (int)upload.Length, ["new", $"album-{id % 7}"]));
        return true;
    }

    bool Decode(byte[] file)
    {
        var palette = new Pixel[256];
        GCHandle pin = GCHandle.Alloc(palette, GCHandleType.Pinned);
        Codec.Fill(pin.AddrOfPinnedObject(), file[^1], palette.Length * 4);
        bool isImage = file[0] == 0xff;
        if (!isImage && faults.EarlyReturn)
        {
            ledger.PaletteDropped();
            return false;
        }
        scratch.Use(work => Codec.Fill(work, palette[0].Red, 4096));
        pin.Free();
        return isImage;
    }
}

// Someone who browses the gallery.
sealed class Viewer
{
    public readonly ConcurrentQueue<PinnedImage> Shown = new();
}

sealed class Viewers
{
    readonly ConcurrentDictionary<int, Viewer> byId = new();

    public Viewer Find(int id) => byId.GetOrAdd(id, _ => new Viewer());
}

// The careless caller of PinnedImage.
sealed class Thumbnails(Faults faults, Ledger ledger)
{
    public byte[] Render(Viewer viewer, int id)
    {
        var thumbnail = new PinnedImage(1024);
        thumbnail.Paint(id);
        byte[] bytes = thumbnail.ToArray();
        if (faults.CarelessCaller)
        {
            viewer.Shown.Enqueue(thumbnail);
            ledger.ThumbnailKept();
        }
        else
            thumbnail.Dispose();
        return bytes;
    }
}

// The careful caller of PinnedImage. It keeps a few logos, and disposes of all else.
sealed class Watermarks : IDisposable
{
    public const int Logos = 4;
    readonly List<PinnedImage> logos = [];

    public async Task<byte[]> ApplyAsync(int id)
    {
        LoadLogos();
        using var canvas = new PinnedImage(1024);
        await Task.Yield();
        canvas.Paint(id);
        return canvas.ToArray();
    }

    void LoadLogos()
    {
        lock (logos)
            while (logos.Count < Logos)
                logos.Add(new PinnedImage(1024));
    }

    public void Dispose() => logos.ForEach(logo => logo.Dispose());
}

sealed class Exports(Watermarks watermarks, Faults faults)
{
    public async Task<byte[]> ExportAsync(int id)
    {
        byte[] image = await watermarks.ApplyAsync(id);
        var encoder = new EncoderHandle();
        byte[] encoded = encoder.Encode(image);
        if (!faults.Finalizer)
            encoder.Dispose();
        return encoded;
    }
}
