// Types that come from no file: emitted, collectible, and more than 16 bits can number.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

namespace Dumped;

public class Plugin
{
    public static object Shared = new();
    [ThreadStatic] public static object PerThread;
    public object Payload = new byte[5];
}

public interface IMarked { }

static class Loaded
{
    static object emitted, collectible, ofCollectible, numerous;

    public static void Make()
    {
        emitted = Emit();
        numerous = LoadManyTypes();
        Ledger.Statics(typeof(Loaded));

        var context = new AssemblyLoadContext("plugins", isCollectible: true);
        // Inside a single-file application, an assembly has no location.
        byte[] image = File.ReadAllBytes(Environment.GetEnvironmentVariable("DUMPED_DLL") ?? typeof(Plugin).Assembly.Location);
        Type plugin = context.LoadFromStream(new MemoryStream(image)).GetType(typeof(Plugin).FullName);
        collectible = Activator.CreateInstance(plugin);
        Type value = plugin.Assembly.GetType(typeof(Pair).FullName);
        ofCollectible = new[]
        {
            Activator.CreateInstance(typeof(List<>).MakeGenericType(plugin)),
            Activator.CreateInstance(typeof(List<>).MakeGenericType(value)),
            Activator.CreateInstance(typeof(Queue<>).MakeGenericType(value)),
            Activator.CreateInstance(typeof(StrongBox<>).MakeGenericType(value)),
            Activator.CreateInstance(typeof(Outlet<>).MakeGenericType(value)),
        };
        Ledger.Statics(plugin);
        FieldInfo perThread = plugin.GetField(nameof(Plugin.PerThread));
        perThread.SetValue(null, new object());
        Ledger.Entries.Add(() => Ledger.Static(plugin, perThread.Name, perThread.GetValue(null), Ledger.gettid()));
    }

    class Outlet<T> { public object Wire = new(); }

    static object Emit()
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new("Emitted"), AssemblyBuilderAccess.Run).DefineDynamicModule("Emitted");
        TypeBuilder builder = module.DefineType("Made.Proxy", TypeAttributes.Public);
        builder.DefineField("target", typeof(object), FieldAttributes.Public);
        Type type = builder.CreateType();
        object proxy = Activator.CreateInstance(type);
        type.GetField("target").SetValue(proxy, new object());
        return proxy;
    }

    // An assembly of 66,000 empty classes. The last is generic and has a static, and the
    // two last have an interface, each of which moves the place where .NET 8 keeps the row.
    static object[] LoadManyTypes()
    {
        const int Count = 66_000;
        var m = new MetadataBuilder();
        m.AddModule(0, m.GetOrAddString("Many.dll"), m.GetOrAddGuid(Guid.NewGuid()), default, default);
        m.AddAssembly(m.GetOrAddString("Many"), new(1, 0), default, default, 0, 0);
        EntityHandle Refer(Type type) => m.AddTypeReference(
            m.AddAssemblyReference(m.GetOrAddString(type.Assembly.GetName().Name), new(0, 0), default, default, 0, default),
            m.GetOrAddString(type.Namespace), m.GetOrAddString(type.Name));
        EntityHandle parent = Refer(typeof(object)), marked = Refer(typeof(IMarked));
        TypeDefinitionHandle Define(string name, EntityHandle extends) => m.AddTypeDefinition(
            default, default, m.GetOrAddString(name), extends, MetadataTokens.FieldDefinitionHandle(1), MetadataTokens.MethodDefinitionHandle(1));

        Define("<Module>", default);
        for (int i = 0; i < Count; i++)
            Define($"Class{i}", parent);
        m.AddInterfaceImplementation(Define("Marked", parent), marked);
        TypeDefinitionHandle generic = Define("Generic`1", parent);
        m.AddInterfaceImplementation(generic, marked);
        m.AddGenericParameter(generic, 0, m.GetOrAddString("T"), 0);
        m.AddFieldDefinition(FieldAttributes.Static, m.GetOrAddString("shared"), m.GetOrAddBlob(new byte[] { 0x06, 0x1c }));

        var image = new BlobBuilder();
        new ManagedPEBuilder(PEHeaderBuilder.CreateLibraryHeader(), new(m), new()).Serialize(image);
        Assembly many = Assembly.Load(image.ToArray());
        Type[] types = [many.GetType($"Class{Count - 1}"), many.GetType("Marked"), many.GetType("Generic`1").MakeGenericType(typeof(int))];
        return Array.ConvertAll(types, RuntimeHelpers.GetUninitializedObject);
    }
}
