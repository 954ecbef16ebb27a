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
