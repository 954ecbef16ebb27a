package render

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
)

func TestJSONIsWhatTheStandardEncoderWrites(t *testing.T) {
	type row struct {
		Name string `json:"name"`
		Rows []int  `json:"rows"`
	}
	type inner struct {
		Rows     []row `json:"rows"`
		Replaced int   `json:"replaced"`
	}
	type shared struct {
		Numbers []int `json:"numbers"`
	}
	type absent struct {
		Missing int `json:"missing"`
	}
	type Named struct{ Untagged bool }
	result := struct {
		inner
		*shared
		*absent
		Named       `json:"named"`
		Replacement string `json:"replaced"`
		Hidden      []int  `json:"-"`
		private     int
		Untagged    *int
		Empty       []int  `json:"empty"`
		Nil         []int  `json:"nil"`
		Bytes       []byte `json:"bytes"`
		Omitted     []int  `json:"omitted,omitempty"`
		Zero        int    `json:"zero,omitempty"`
		Kept        []int  `json:"kept,omitempty"`
	}{
		inner: inner{Rows: []row{{}, {"  \"rows\": []\n", []int{1, 2}}}}, shared: &shared{[]int{3, 4}},
		Hidden: []int{5}, private: 6, Empty: []int{}, Bytes: []byte("text"), Omitted: []int{}, Kept: []int{7},
	}
	whole, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := WriteJSON(&got, result); err != nil {
		t.Fatal(err)
	}
	if want := "{\n  \"schema\": 1," + string(whole[1:]) + "\n"; got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}

func TestJSONRefusesToDropAKey(t *testing.T) {
	type first struct{ Count int }
	type second struct{ Count int }
	type both struct {
		first
		second
	}
	if err := WriteJSON(io.Discard, both{first{1}, second{2}}); err == nil || !strings.Contains(err.Error(), `"Count"`) {
		t.Errorf("got %v, want an error that names the key", err)
	}
}

func TestJSONCannotDriveATerminal(t *testing.T) {
	type result struct{ Names []string }
	const name = "é<\x1b\x7f\u009b\u202e>"
	var text strings.Builder
	if err := WriteJSON(&text, result{[]string{name}}); err != nil {
		t.Fatal(err)
	}
	if want := `"é<\u001b\u007f\u009b\u202e>"`; !strings.Contains(text.String(), want) {
		t.Errorf("got %q, which lacks %s", &text, want)
	}
}
