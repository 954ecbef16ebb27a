package htmlpage

import (
	"encoding/json"
	"strings"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// The most items of a list, however short they are.
const (
	mostRows    = 1000
	mostRemarks = 20 // findings, warnings or notes
	// longestText is the most bytes that one name or sentence takes in the file.
	longestText = 1500
)

// clipped makes text from a file fit to show. The template then escapes it. It
// counts the bytes of the escaped text, because it guards the size of the file.
func clipped(text string) string {
	const escapedBytes = len("&amp;")
	text = render.Inert(text)
	bytes := 0
	for i := range len(text) {
		if strings.IndexByte(`<>&'"+`, text[i]) >= 0 {
			bytes += escapedBytes
		} else {
			bytes++
		}
		if bytes > longestText {
			return strings.ToValidUTF8(text[:i], "") + "…"
		}
	}
	return text
}

// uncut returns a command, or "" if the page would cut it. Half a command is worse than none.
func uncut(command string) string {
	if clipped(command) != render.Inert(command) {
		return ""
	}
	return command
}

// A byteCounter is a Writer that keeps only the length.
type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

// markupBytes returns how many bytes a template makes of some data.
func markupBytes[T any](name string, data T) int {
	var bytes byteCounter
	_ = templates().ExecuteTemplate(&bytes, name, data) // Page.Write meets the same error, and reports it
	return int(bytes)
}

// toJSON encodes the page's own types, which cannot fail. It escapes "<", so no
// name can end the script element that holds it.
func toJSON[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}

// fitting makes up to count items. It stops when they would take more than some bytes, as
// the template with that name writes them.
func fitting[T any](name string, count, bytes int, item func(i int) T) (items []T) {
	for i := range count {
		next := item(i)
		bytes -= markupBytes(name, next)
		if bytes < 0 {
			break
		}
		items = append(items, next)
	}
	return items
}
