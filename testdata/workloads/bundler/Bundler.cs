// Makes a single-file application with the SDK's own bundler, which `dotnet publish`
// would not do without NuGet. Run it on .NET 10:
//   dotnet Bundler.dll HOST-MODEL-DLL SINGLE-FILE-HOST RUNTIME-FOLDER APP-DLL OUT [compressed]
// The bundler is built for a later .NET than the workloads, so it is called by reflection.
using System;
using System.IO;
using System.Linq;
using System.Reflection;

(string runtime, string app, string output) = (args[2], args[3], args[4]);
Assembly model = Assembly.LoadFrom(args[0]);
Type Find(string name) => model.GetType("Microsoft.NET.HostModel." + name, throwOnError: true);
object[] WithDefaults(MethodBase method, params object[] given) =>
    [.. given, .. method.GetParameters().Skip(given.Length).Select(p => p.DefaultValue)];

string name = Path.GetFileNameWithoutExtension(app), parts = Directory.CreateDirectory(Path.Join(output, "parts")).FullName;
string host = Path.Join(parts, name), settings = host + ".runtimeconfig.json";
MethodInfo createHost = Find("AppHost.HostWriter").GetMethod("CreateAppHost");
createHost.Invoke(null, WithDefaults(createHost, args[1], host, Path.GetFileName(app)));
File.WriteAllText(settings, $$$"""
    {"runtimeOptions": {"includedFrameworks": [{"name": "Microsoft.NETCore.App", "version": "{{{Path.GetFileName(runtime)}}}"}]}}
    """);

string[] files = [host, settings, app, .. Directory.GetFiles(runtime, "*.dll")];
Array specs = Array.CreateInstance(Find("Bundle.FileSpec"), files.Length);
for (int i = 0; i < files.Length; i++)
    specs.SetValue(Activator.CreateInstance(Find("Bundle.FileSpec"), files[i], Path.GetFileName(files[i])), i);
object options = Enum.Parse(Find("Bundle.BundleOptions"), args.Length > 5 ? "EnableCompression" : "None");
ConstructorInfo newBundler = Find("Bundle.Bundler").GetConstructors().Single();
object bundler = newBundler.Invoke(WithDefaults(newBundler, name, output, options));
bundler.GetType().GetMethod("GenerateBundle").Invoke(bundler, [specs]);
