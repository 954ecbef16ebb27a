using System.ComponentModel;
using System.Diagnostics;
using System.IO;
using System.Runtime.InteropServices;

namespace Chat;

static class Dumper
{
    // Windows stops the process while it writes the dump. Wine does not, so this does.
    public static void Write(int pid, uint flags, string path)
    {
        using Process process = Process.GetProcessById(pid);
        using FileStream file = File.Create(path);
        NtSuspendProcess(process.Handle);
        bool written = MiniDumpWriteDump(process.Handle, pid, file.SafeFileHandle.DangerousGetHandle(), flags, 0, 0, 0);
        int error = Marshal.GetLastWin32Error();
        NtResumeProcess(process.Handle);
        if (!written)
            throw new Win32Exception(error);
    }

    [DllImport("ntdll")]
    static extern int NtSuspendProcess(nint process);

    [DllImport("ntdll")]
    static extern int NtResumeProcess(nint process);

    [DllImport("dbghelp", SetLastError = true)]
    static extern bool MiniDumpWriteDump(nint process, int pid, nint file, uint flags, nint exception, nint streams, nint callback);
}
