using System;
using System.Threading;
using Imaging;

namespace Gallery;

// The faults that are switched on.
sealed class Faults
{
    public volatile bool EarlyReturn, CarelessCaller, Finalizer;
}

// The service's own account of its pinned handles. It is exact while no load runs.
sealed class Ledger
{
    int palettes, thumbnails;

    public void PaletteDropped() => Interlocked.Increment(ref palettes);

    public void ThumbnailKept() => Interlocked.Increment(ref thumbnails);

    public void Print() => Console.WriteLine(
        $"ledger palettes {palettes} thumbnails {thumbnails} encoders {EncoderHandle.Open} " +
        $"logos {PinnedImage.Open - thumbnails} scratch {ScratchPool.Size}");
}
