// Lists an assembly's metadata and source lines as .NET's own reader sees them:
//   dotnet Lister.dll ASSEMBLY
// Without an assembly, it prints what Frames.cs describes.
using System;
using System.Collections.Generic;
using System.Collections.Immutable;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

[assembly: AssemblyVersion("1.2.3.4")]
[assembly: AssemblyInformationalVersion("1.2.3-test")]

namespace Workload;

static class Lister
{
    static void Main(string[] args)
    {
        if (args.Length == 0)
        {
            Frames.PrintMany();
            return;
        }
        using var output = new StreamWriter(Console.OpenStandardOutput());
        using var image = new PEReader(File.OpenRead(args[0]));
        MetadataReader m = image.GetMetadataReader();
        AssemblyDefinition assembly = m.GetAssemblyDefinition();
        byte[] id = m.GetGuid(m.GetModuleDefinition().Mvid).ToByteArray();
        output.WriteLine($"assembly {m.GetString(assembly.Name)} {assembly.Version} {Convert.ToHexString(id)}");
        foreach (TypeReferenceHandle type in m.TypeReferences)
            output.WriteLine($"uses {NameOf(m, type)}");
        foreach (TypeDefinitionHandle type in m.TypeDefinitions)
            output.WriteLine($"type {NameOf(m, type)} {Signatures.Token(m.GetTypeDefinition(type).BaseType)}");
        foreach (FieldDefinitionHandle handle in m.FieldDefinitions)
        {
            FieldDefinition field = m.GetFieldDefinition(handle);
            output.WriteLine($"field {NameOf(m, field.GetDeclaringType())} {m.GetString(field.Name)} " +
                $"{(int)(field.Attributes & FieldAttributes.Static)} {field.DecodeSignature(new Signatures(), null)}");
        }
        foreach (MethodDefinitionHandle handle in m.MethodDefinitions)
        {
            MethodDefinition method = m.GetMethodDefinition(handle);
            output.WriteLine($"method {NameOf(m, method.GetDeclaringType())} {m.GetString(method.Name)} " +
                $"{(int)(method.Attributes & MethodAttributes.Static)}");
            if (method.RelativeVirtualAddress != 0)
                ListCalls(image.GetMethodBody(method.RelativeVirtualAddress).GetILReader(), output);
        }
        if (image.TryOpenAssociatedPortablePdb(args[0], path => File.Exists(path) ? File.OpenRead(path) : null, out var pdb, out _))
            ListLines(pdb.GetMetadataReader(), output);
    }

    static readonly Dictionary<short, OpCode> opcodes =
        typeof(OpCodes).GetFields().Select(field => (OpCode)field.GetValue(null)).ToDictionary(op => op.Value);

    static void ListCalls(BlobReader code, TextWriter output)
    {
        while (code.RemainingBytes > 0)
        {
            int offset = code.Offset, first = code.ReadByte();
            OpCode op = opcodes[(short)(first == 0xfe ? first << 8 | code.ReadByte() : first)];
            if (op == OpCodes.Call || op == OpCodes.Callvirt || op == OpCodes.Newobj)
            {
                output.WriteLine($"call {offset} {code.ReadInt32()} {(op == OpCodes.Callvirt ? "true" : "false")}");
                continue;
            }
            int operand = op.OperandType switch
            {
                OperandType.InlineNone => 0,
                OperandType.ShortInlineBrTarget or OperandType.ShortInlineI or OperandType.ShortInlineVar => 1,
                OperandType.InlineVar => 2,
                OperandType.InlineI8 or OperandType.InlineR => 8,
                OperandType.InlineSwitch => 4 * code.ReadInt32(),
                _ => 4,
            };
            code.Offset += operand;
        }
    }

    static void ListLines(MetadataReader pdb, TextWriter output)
    {
        foreach (MethodDebugInformationHandle method in pdb.MethodDebugInformation)
            foreach (SequencePoint point in pdb.GetMethodDebugInformation(method).GetSequencePoints())
                if (!point.IsHidden)
                {
                    string file = pdb.GetString(pdb.GetDocument(point.Document).Name).Split('/', '\\')[^1];
                    output.WriteLine($"line {Signatures.Token(method.ToDefinitionHandle())} {point.Offset} {file} {point.StartLine}");
                }
    }

    static string NameOf(MetadataReader m, TypeDefinitionHandle handle)
    {
        TypeDefinition type = m.GetTypeDefinition(handle);
        string name = Qualified(m, type.Namespace, type.Name);
        return type.IsNested ? NameOf(m, type.GetDeclaringType()) + "+" + name : name;
    }

    static string NameOf(MetadataReader m, TypeReferenceHandle handle)
    {
        TypeReference type = m.GetTypeReference(handle);
        string name = Qualified(m, type.Namespace, type.Name);
        return type.ResolutionScope.Kind == HandleKind.TypeReference ? NameOf(m, (TypeReferenceHandle)type.ResolutionScope) + "+" + name : name;
    }

    static string Qualified(MetadataReader m, StringHandle space, StringHandle name) =>
        m.GetString(space) == "" ? m.GetString(name) : m.GetString(space) + "." + m.GetString(name);
}

// Spells a type as its element type in hexadecimal, and then its parts.
sealed class Signatures : ISignatureTypeProvider<string, object>
{
    public static int Token(EntityHandle handle) => handle.IsNil ? 0 : MetadataTokens.GetToken(handle);

    public string GetPrimitiveType(PrimitiveTypeCode code) => $"{(int)code:x}";
    public string GetTypeFromDefinition(MetadataReader m, TypeDefinitionHandle type, byte kind) => $"{kind:x}:{Token(type)}";
    public string GetTypeFromReference(MetadataReader m, TypeReferenceHandle type, byte kind) => $"{kind:x}:{Token(type)}";
    public string GetTypeFromSpecification(MetadataReader m, object context, TypeSpecificationHandle type, byte kind) => $"{kind:x}:{Token(type)}";
    public string GetGenericInstantiation(string type, ImmutableArray<string> arguments) => $"{type}({string.Join(',', arguments)})";
    public string GetPointerType(string element) => $"f({element})";
    public string GetByReferenceType(string element) => $"10({element})";
    public string GetGenericTypeParameter(object context, int index) => $"13:{index}";
    public string GetArrayType(string element, ArrayShape shape) => $"14({element})";
    public string GetFunctionPointerType(MethodSignature<string> signature) => "1b";
    public string GetSZArrayType(string element) => $"1d({element})";
    public string GetGenericMethodParameter(object context, int index) => $"1e:{index}";
    public string GetModifiedType(string modifier, string type, bool required) => type;
    public string GetPinnedType(string type) => type;
}

// Declarations that are hard to read, for the listing of this assembly itself.
unsafe class Awkward<TKey, TValue>
{
    public static volatile int Count;
    public KeyValuePair<int[,], TValue>[] Pairs;
    public delegate*<int, byte*, void> Callback;

    public struct Inner { public class Innermost { public TKey Key; } }

    public static IEnumerable<int> Backwards(int n)
    {
        while (n-- > 0)
            yield return n;
#line 70000 "Generated.cs"
        Count++;
#line default
        Count--;
    }
}
