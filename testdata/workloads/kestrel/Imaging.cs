// A library that wraps native code, as a service would take from a package. The C
// library stands in for the codec.
using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Imaging;

public static class Codec
{
    [DllImport("libc", EntryPoint = "memset")]
    public static extern IntPtr Fill(IntPtr data, int value, nint bytes);
}

// Pixels that native code may use until they are disposed.
public sealed class PinnedImage : IDisposable
{
    static int open;
    readonly byte[] pixels;
    GCHandle handle;

    public PinnedImage(int bytes)
    {
        pixels = new byte[bytes];
        handle = GCHandle.Alloc(pixels, GCHandleType.Pinned);
        Interlocked.Increment(ref open);
    }

    public static int Open => open;

    public void Paint(int shade) => Codec.Fill(handle.AddrOfPinnedObject(), shade, pixels.Length);

    public byte[] ToArray() => (byte[])pixels.Clone();

    public void Dispose()
    {
        handle.Free();
        Interlocked.Decrement(ref open);
    }
}

// A native encoder, whose window stays pinned for as long as the encoder is open.
public sealed class EncoderHandle : SafeHandle
{
    static int open;
    readonly byte[] window = new byte[2048];
    GCHandle pin;

    public EncoderHandle() : base(IntPtr.Zero, ownsHandle: true)
    {
        pin = GCHandle.Alloc(window, GCHandleType.Pinned);
        SetHandle(pin.AddrOfPinnedObject());
        Interlocked.Increment(ref open);
    }

    public static int Open => open;

    public override bool IsInvalid => handle == IntPtr.Zero;

    public byte[] Encode(byte[] image)
    {
        Codec.Fill(handle, image[0], window.Length);
        return window[..256];
    }

    protected override bool ReleaseHandle()
    {
        pin.Free();
        Interlocked.Decrement(ref open);
        return true;
    }
}
