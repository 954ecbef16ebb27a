using System.Runtime.InteropServices;
using System.Text;

namespace Scans;

static class Barcodes
{
    public static string Read(byte[] page)
    {
        var text = new byte[256];
        var pin = GCHandle.Alloc(text, GCHandleType.Pinned);
        int length = Native.Decode(page, pin.AddrOfPinnedObject());
        pin.Free();
        return Encoding.ASCII.GetString(text, 0, length);
    }
}
