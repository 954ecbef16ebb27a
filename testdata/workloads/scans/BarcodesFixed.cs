using System.Runtime.InteropServices;
using System.Text;

namespace Scans;

static class Barcodes
{
    public static string Read(byte[] page)
    {
        var text = new byte[256];
        var pin = GCHandle.Alloc(text, GCHandleType.Pinned);
        try
        {
            int length = Native.Decode(page, pin.AddrOfPinnedObject());
            return Encoding.ASCII.GetString(text, 0, length);
        }
        finally
        {
            pin.Free();
        }
    }
}
