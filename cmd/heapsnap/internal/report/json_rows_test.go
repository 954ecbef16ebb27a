package report

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestLongListsAreWrittenAsShortOnesAre(t *testing.T) {
	type row struct {
		Name string `json:"name"`
		Rows []int  `json:"rows"`
	}
	type Inner struct {
		Rows []row `json:"rows"`
	}
	type Shared struct {
		Numbers []int `json:"numbers"`
	}
	result := struct {
		Inner
		*Shared
		Hidden []int    `json:"-"`
		Empty  []int    `json:"empty"`
		Last   []string `json:"last"`
	}{Inner{make([]row, longList)}, &Shared{make([]int, longList)}, make([]int, longList), []int{}, make([]string, longList)}
	result.Rows[1] = row{"  \"rows\": []\n", []int{}}
	whole, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	for range 2 { // writing must leave the result as it was
		var got strings.Builder
		if err := writeJSON(&got, &result); err != nil {
			t.Fatal(err)
		}
		if want := "{\n  \"schema\": 1," + string(whole[1:]) + "\n"; got.String() != want {
			t.Fatalf("got\n%s\nwant\n%s", &got, want)
		}
	}
}
