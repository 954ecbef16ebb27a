package htmlpage

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"strings"
	"sync"
)

//go:embed assets
var assets embed.FS

// The files of each kind are joined in this order, so a later one may use an earlier one.
var (
	styleFiles = []string{"theme.css", "page.css", "tables.css", "map.css", "charts.css", "print.css"}
	// The theme is set in the head, so that the page never flashes in the other one.
	headScriptFiles = []string{"theme.js"}
	scriptFiles     = []string{
		"dom.js", "names.js", "copy.js", "table.js", "heap.js", "pin_panel.js",
		"map_marks.js", "map_draw.js", "map_tip.js", "map_space.js", "map_input.js", "map.js",
		"view.js", "trend.js", "router.js", "search.js", "print.js",
	}
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"text": clipped}).ParseFS(assets, "assets/*.html"))
})

// joinAssets joins embedded files. A browser hashes them with Unix line ends,
// whatever the checkout has.
func joinAssets(names []string) string {
	var text strings.Builder
	for _, name := range names {
		data, _ := assets.ReadFile("assets/" + name) // a test checks that these are the embedded files
		text.Write(data)
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

func policyHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
