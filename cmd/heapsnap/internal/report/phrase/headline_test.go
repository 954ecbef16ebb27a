package phrase

import "testing"

func TestOpeningIsTheFirstSentence(t *testing.T) {
	for _, test := range []struct{ headline, first, rest string }{
		{"Shop.Cart holds 1.5 MB open.", "Shop.Cart holds 1.5 MB open.", ""},
		{"It is pinned. It traps 4 MB. That is half.", "It is pinned.", "It traps 4 MB. That is half."},
		{`String "Dr. Who" is pinned. It traps 4 MB.`, `String "Dr. Who" is pinned.`, "It traps 4 MB."},
	} {
		if first, rest := Opening(test.headline); first != test.first || rest != test.rest {
			t.Errorf("%s\nis divided into %q and %q", test.headline, first, rest)
		}
	}
}
