package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// TestReleasedFilesOpenWhole holds the promise of compatibility. Each recording in
// testdata/compat has a file NAME.COMMAND.json for some commands. Every key there
// must keep its value; keys may be added. -update does not touch these files.
func TestReleasedFilesOpenWhole(t *testing.T) {
	answers, err := filepath.Glob(heaptest.Repo(t, "testdata", "compat", "*", "*.json"))
	if err != nil || len(answers) == 0 {
		t.Fatalf("no expected answers: %v", err)
	}
	for _, path := range answers {
		t.Run(filepath.Base(path), func(t *testing.T) {
			name, command, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".json"), ".")
			args := append(strings.Split(command, "_"), filepath.Join(filepath.Dir(path), name+".heapsnap"))
			got := runJSON[json.RawMessage](t, exitDone, args...)
			for _, change := range jsonChanges(heaptest.ReadFile(t, path), got, "") {
				t.Error(change)
			}
		})
	}
}

// jsonChanges lists where got lacks something that want has, or differs from it.
func jsonChanges(want, got json.RawMessage, at string) (changes []string) {
	var wantKeys, gotKeys map[string]json.RawMessage
	var wantItems, gotItems []json.RawMessage
	switch {
	case json.Unmarshal(want, &wantKeys) == nil && wantKeys != nil && json.Unmarshal(got, &gotKeys) == nil:
		for key := range wantKeys {
			changes = append(changes, jsonChanges(wantKeys[key], gotKeys[key], at+"."+key)...)
		}
	case json.Unmarshal(want, &wantItems) == nil && len(wantItems) > 0 && json.Unmarshal(got, &gotItems) == nil && len(gotItems) == len(wantItems):
		for i := range wantItems {
			changes = append(changes, jsonChanges(wantItems[i], gotItems[i], fmt.Sprintf("%s[%d]", at, i))...)
		}
	case !bytes.Equal(want, got):
		changes = append(changes, fmt.Sprintf("%s is %.200s, and was %.200s", at, got, want))
	}
	return changes
}

func TestJSONChangesAllowsOnlyNewKeys(t *testing.T) {
	const want = `{"a":[{"b":1}],"c":null,"d":[]}`
	for got, changes := range map[string]int{
		`{"a":[{"b":1,"new":2}],"c":null,"d":[],"new":3}`: 0,
		`{"a":[{"b":2}],"c":null,"d":[]}`:                 1,
		`{"a":[{"b":1},{"b":1}],"c":0,"d":null}`:          3,
		`{"a":[{}],"d":[]}`:                               2,
	} {
		if found := jsonChanges([]byte(want), []byte(got), ""); len(found) != changes {
			t.Errorf("%s: %q", got, found)
		}
	}
}
