// The program's own account of its heap, by reflection, which tests hold a dump against.
// Each line is a word and its values, parted by tabs:
//   object    ADDRESS TYPE
//   field     ADDRESS NAME TARGET      each reference of an object that is listed
//   value     ADDRESS NAME VALUE       each of its numbers; unnamed, a string or buffer in hexadecimal
//   static    NAME TARGET THREAD       the thread is 0 unless it is a thread static
//   handle    KIND HANDLE TARGET
//   dependent KEY VALUE
//   fixed     OBJECT THREAD
//   finalizable, literal or garbage    OBJECT
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Dumped;

static unsafe class Ledger
{
    const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;

    // Addresses change, so each entry writes its lines only when the ledger is printed.
    public static readonly List<Action> Entries = new();

    static StringBuilder text;
    static HashSet<object> listed;

    [DllImport("libc")] public static extern int gettid();

    public static ulong AddressOf(object o) => (ulong)*(nuint*)Unsafe.AsPointer(ref o);

    public static void Print()
    {
        for (int collections = -1; collections != GC.CollectionCount(0);)
        {
            collections = GC.CollectionCount(0);
            (text, listed) = (new(), new(ReferenceEqualityComparer.Instance));
            foreach (Action entry in Entries)
                entry();
            NoteGarbage();
            Program.Say(collections == GC.CollectionCount(0) ? text.ToString() : "");
        }
    }

    // The last object to be made may linger in a register, so the first is the one listed.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void NoteGarbage()
    {
        for (int i = 0; i < 10; i++)
            Line(i == 0 ? "garbage" : "more garbage", AddressOf(new Litter()));
    }

    sealed class Litter { }

    public static void Line(params object[] words) => text.AppendJoin('\t', words).Append('\n');

    // Lists a type's statics, and all that they hold.
    public static void Statics(Type type) => Entries.Add(() =>
    {
        foreach (FieldInfo field in type.GetFields(Declared | BindingFlags.Static))
            if (!field.FieldType.IsValueType && !field.IsLiteral
                && !field.IsDefined(typeof(ThreadStaticAttribute)) && field.GetValue(null) is { } value)
                Static(type, field.Name, value, 0);
    });

    public static void Static(Type type, string field, object value, int thread)
    {
        Line("static", $"{type}.{field}", AddressOf(value), thread);
        List(value);
    }

    static void List(object o)
    {
        // What lies behind these changes while the program runs.
        if (o is MemberInfo or Assembly or Delegate or System.Threading.ExecutionContext || !listed.Add(o))
            return;
        Line("object", AddressOf(o), o.GetType());
        if (o is string content)
            Line("value", AddressOf(o), "", Convert.ToHexString(Encoding.UTF8.GetBytes(content)));
        if (o is byte[] { Length: < 100 } bytes)
            Line("value", AddressOf(o), "", Convert.ToHexString(bytes));
        if (o is long[] numbers)
            for (int i = 0; i < numbers.Length; i++)
                Line("value", AddressOf(o), $"[{i}]", numbers[i]);
        if (o is not Array array)
        {
            Fields(o, "", o);
            return;
        }
        Type element = o.GetType().GetElementType();
        if (element.IsPointer || element.IsFunctionPointer || element.IsPrimitive)
            return;
        int index = 0;
        foreach (object item in array)
        {
            if (element.IsValueType)
                Fields(o, "", item);
            else
                Reference(o, $"[{index}]", item);
            index++;
        }
    }

    static void Fields(object owner, string prefix, object value)
    {
        if (value is Three three) // reflection sees only its first element
        {
            foreach (Pair pair in three)
                Fields(owner, prefix + "_element.", pair);
            return;
        }
        for (Type type = value.GetType(); type != null; type = type.BaseType)
            foreach (FieldInfo field in type.GetFields(Declared | BindingFlags.Instance))
            {
                Type kind = field.FieldType;
                if (kind.IsPrimitive && owner is not string)
                    Line("value", AddressOf(owner), prefix + field.Name, Spell(field.GetValue(value)));
                if (kind.IsPrimitive || kind.IsPointer || kind.IsFunctionPointer || field.GetValue(value) is not { } inner)
                    continue;
                if (!kind.IsValueType)
                    Reference(owner, prefix + field.Name, inner);
                else if (Nullable.GetUnderlyingType(kind) != null) // boxing has unwrapped it
                    Fields(owner, prefix + field.Name + ".value.", inner);
                else
                    Fields(owner, prefix + field.Name + ".", inner);
            }
    }

    static string Spell(object number) => number switch
    {
        bool truth => truth ? "true" : "false",
        char letter => $"'{letter}'",
        nint native => $"0x{native:x}",
        nuint native => $"0x{native:x}",
        _ => Convert.ToString(number, System.Globalization.CultureInfo.InvariantCulture),
    };

    static void Reference(object owner, string name, object target)
    {
        if (target == null)
            return;
        Line("field", AddressOf(owner), name, AddressOf(target));
        List(target);
    }
}
