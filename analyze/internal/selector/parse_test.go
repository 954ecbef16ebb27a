package selector

import "testing"

func TestAnyNameSurvivesAsASelector(t *testing.T) {
	for _, name := range []string{"Foo class>>bar:", "a and size>1", "cut and", `"quoted"`, "=x", " padded ", "line\nbreak"} {
		s, err := Parse(Equals(Site, name) + " and literal")
		if err != nil || len(s.terms) != 2 || s.terms[0].value != name {
			t.Errorf("%q came back as %+v, %v", name, s.terms, err)
		}
	}
}

func TestForeignSyntaxIsRefused(t *testing.T) {
	for _, text := range []string{
		"site~A or site~B", "site~A OR B", "site~A || site~B", "site~A||B", "site~A | B", "site~A|B", "site~(A|B)", "site~A,site~B",
		"site~A && size>1KB", "site~A&&size>1KB", "site~A & literal", "site~A size>1KB", "site~A; kind=handle", "site~A literal",
		"site~A and not literal", "site~A and !literal", "site~A and not site~B", "site~A and (literal)", "site~A and B", "site~not A",
		"value~a or value~b", "value~a or literal", "thread=main && kind=stack", "type=A or B",
		"site=~A", "site~=A", "site=!A", "site!==A", "site===A", "value=~a",
		`site="A`, `site="A" or B`, `site='A' or site='B'`, "site=“A”", "site=`A`",
		"site~A*", "site=*A", "site~A*B", "site~A.*", "type=System.*", "type~*Buffer", "thread~worker*", "site~Foo>>at*", "owner~*",
		"site~^A", "site~A$", `site~A\.B`, "site~/A/", "site~%A%",
		"site~A,B", "site~A, B", "site~A;B", "site~{A,B}", "type=System.Byte[],System.String", "site=Foo>>a,Foo>>b", "site~A except B",
		"site~A bytes>1KB", "site~A kind:handle", "site~Op?n", "site~Open?", "site~Op.+", "site~[Oo]pen", "site~(?i)open", "site~/open/i",
		`type=System.Byte\[\]`, `site~\"A\"`, `site~A"`, "site~$SITE", "site~${SITE}", "site~$(Site)", "site~{{site}}", "site~A # leak",
		"site~A --max orphan_pins=0", "site~A\u200b",
	} {
		if s, err := Parse(text); err == nil {
			t.Errorf("%s was read as %+v", text, s.terms)
		}
	}
}

func TestRealNamesNeedNoQuotes(t *testing.T) {
	for key, names := range map[Key][]string{
		Site: {
			"Class>>at:put:", "Foo>>*", "Foo class>>**", "Foo>>|", "Foo>>&", "Foo>>~=", "Foo>>,", `Foo>>\\`, "Foo>>and:", "Foo>>or:", "Foo>>not",
			"[] in Foo>>size", "Program.<Main>$", "Program.<Main>g__Local|0_0", "lambda in Program.Main", "Acme.Buffer constructor",
			"Type:Method (int,string)", "(wrapper managed-to-native) Type:Copy (byte*,void**,int&)", "Acme.Pool<Type, Size>.Rent",
		},
		Type: {
			"System.Byte*", "System.Void**", "System.Byte*[]", "List<Connection>", "Dictionary<string, Session>", "Dictionary<Kind, Value>",
			"Dictionary`2[System.String,System.Byte*]", "byte[,]", "int?", "(int, string)", "Order", "(type 0x7f10)",
			"System.Byte[*]", "List<(int, int)?>", "int?[]", "<PrivateImplementationDetails>+__StaticArrayInitTypeSize=12", "<StartupCode$App>.$App",
		},
		Owner:  {"string pool (literal or interned)", "GCHandle (normal)", "thread-static field", "Cache+16"},
		Thread: {"Read and Write", ".NET TP Worker"},
		Value:  {"black and white", "SELECT * FROM t", "to be or not", "100%"},
	} {
		for _, name := range names {
			text := string(key) + "=" + name
			s, err := Parse(text + " and literal")
			if err != nil || len(s.terms) != 2 || s.terms[0].value != name {
				t.Errorf("%s came back as %+v, %v", text, s.terms, err)
			}
		}
	}
}

func TestAPartOfANameMayStartOrEndInsideBrackets(t *testing.T) {
	for _, text := range []string{"type~System.String,Shop.Order", "site~Copy (int,str", "site~int,string)", "site~Key, Value>.Add", "group=0a,1b"} {
		if _, err := Parse(text); err != nil {
			t.Error(err)
		}
	}
}

func TestSingleQuotesWork(t *testing.T) {
	s, err := Parse("site='A.B and C*' and literal")
	if err != nil || len(s.terms) != 2 || s.terms[0].value != "A.B and C*" {
		t.Errorf("got %+v, %v", s.terms, err)
	}
}

func FuzzEquals(f *testing.F) {
	f.Add("A or B*")
	f.Add("'a' and size>1")
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = Parse(name) // which must not panic
		for _, key := range []Key{Site, Type, Value} {
			s, err := Parse(Equals(key, name) + " and " + Equals(Owner, name))
			if err != nil || len(s.terms) != 2 || s.terms[0].value != name || s.terms[1].value != name {
				t.Errorf("%q came back as %+v, %v", name, s.terms, err)
			}
		}
	})
}

func TestNearestNames(t *testing.T) {
	s, _ := Parse("site~opensoket")
	got := s.Terms()[0].Nearest([]string{"Cache.Fill", "Net.OpenFile", "Acme.Net.OpenSocket"}, 2)
	if len(got) != 2 || got[0] != "Acme.Net.OpenSocket" || got[1] != "Net.OpenFile" {
		t.Errorf("got %q", got)
	}
}
