package browsertest

import "fmt"

// These helpers look at the first space of the map whose section's id ends in "-map".
const canvas = "[id$=-map] .plot canvas"

func (b *tab) scrollToMap() {
	b.Helper()
	b.click("#sections a", "Map")
	b.expectAtTop("[id$=-map]")
}

// onMap returns where in the window a fraction of what is in view is drawn.
func (b *tab) onMap(fraction float64) point {
	b.Helper()
	return evaluate[point](b, fmt.Sprintf(`const { left, top, width, height } = box(%q), along = %v * Math.round(height / ROW);
		return { X: left + (along %% 1) * width, Y: top + (Math.floor(along) + 0.7) * ROW }`, canvas, fraction))
}

// colorOnMap returns the colour drawn at a fraction of what is in view, as CSS writes it.
func (b *tab) colorOnMap(fraction float64) string {
	b.Helper()
	return evaluate[string](b, "return "+colorAt(fraction))
}

// colorAt is an expression for colorOnMap.
func colorAt(fraction float64) string {
	return fmt.Sprintf(`((canvas, along = %v * canvas.height / ROW) => "rgb(" + canvas.getContext("2d")
		.getImageData((along %% 1) * canvas.width, (Math.floor(along) + 0.7) * ROW, 1, 1).data.slice(0, 3).join(", ") + ")")(one(%q))`, fraction, canvas)
}

// color returns one of the theme's colours.
func (b *tab) color(name string) string {
	b.Helper()
	return evaluate[string](b, fmt.Sprintf(`return themeColor(%q, one(".view"))`, name))
}

// heads returns where the canvas has the heads of pins in one of the theme's colours. It
// goes by the pixels alone.
func (b *tab) heads(color string) []point {
	b.Helper()
	return evaluate[[]point](b, fmt.Sprintf(`const canvas = one(%[1]q), { left, top } = box(%[1]q), heads = [];
		for (let y = 2; y < canvas.height; y += ROW) {
			const line = canvas.getContext("2d").getImageData(0, y, canvas.width, 1).data;
			const isHead = (x) => x >= 0 && line[4 * x + 3] === 255 && "rgb(" + line.slice(4 * x, 4 * x + 3).join(", ") + ")" === %[2]q;
			for (let x = 0; x < canvas.width; x++) if (isHead(x) && !isHead(x - 1)) heads.push({ X: left + x + 3, Y: top + y + 2 });
		}
		return heads`, canvas, b.color(color)))
}

func (b *tab) expectHeads(color string, want int) {
	b.Helper()
	b.await(func() error {
		if heads := b.heads(color); len(heads) != want {
			return fmt.Errorf("the map has %d heads in the colour of %s pins, want %d: %v", len(heads), color, want, heads)
		}
		return nil
	})
}

// expectTipBeside waits until the tip is just above or below a place, and clear of the zoom buttons.
func (b *tab) expectTipBeside(at point) {
	b.Helper()
	b.until(fmt.Sprintf(`((tip, zoom, x, y) => tip.left <= x + 4 && x - 24 <= tip.right && Math.min(Math.abs(tip.top - y), Math.abs(tip.bottom - y)) < ROW &&
		(tip.top >= zoom.bottom || tip.right <= zoom.left))(box(".tip"), box("[id$=-map] .zoom"), %v, %v)`, at.X, at.Y))
}
