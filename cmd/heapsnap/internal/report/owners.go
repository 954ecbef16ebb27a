package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/internal/words"
)

func ownerList(owners []analyze.Owner, more bool) string {
	names := lists.Map(owners, phrase.AnyOwner)
	if more {
		names = append(names, "others")
	}
	return words.And(names)
}

// ownerTable lists shares of a total, with "shared by" before those of several owners.
func ownerTable(shares []analyze.OwnerShare, total uint64) render.Table {
	t := render.NewTable(render.FigureColumn("Bytes"), render.FigureColumn("Share"), render.FigureColumn("Objects"),
		render.TextColumn("Most in"), render.TextColumn("Owner"))
	for _, share := range shares {
		owners := ownerList(share.Owners, share.MoreOwners)
		if len(share.Owners) > 1 {
			owners = "shared by " + owners
		}
		t.Add(phrase.Size(share.Bytes), phrase.Percent(share.Bytes, total), phrase.Count(share.Objects), shortType(share.LargestType), owners)
	}
	return t
}

// shortType spells a type for a column that is not the last. A long one loses its
// namespace first, since that tells least.
func shortType(name string) string {
	const width = 32
	text, cut := render.Cut(spelling.Type(name), width)
	if cut {
		text, cut = render.Cut(spelling.BareType(name), width)
	}
	if cut {
		return text + "..."
	}
	return text
}

// dropped says what a drop would free, and who would keep the rest.
func (p *page) dropped(drop analyze.Drop, live analyze.Totals, keptLeftOut int) {
	gone := lists.Map(drop.Owners, phrase.AnyOwner)
	if len(gone) > 0 {
		gone = []string{phrase.ListSome(gone, 3)}
	}
	if drop.Objects > 0 {
		gone = append(gone, phrase.Plural(drop.Objects, "object"))
	}
	if len(gone) == 0 {
		p.Lead(render.Caution, "Nothing matches, so nothing would be freed. top --by owner lists the owners.")
		return
	}
	p.Lead(render.Neutral, fmt.Sprintf("Without %s, a full collection would free %s in %s: %s of the %s that is live.",
		words.And(gone), phrase.Size(drop.Freed.Bytes), phrase.Plural(drop.Freed.Objects, "object"),
		phrase.Percent(drop.Freed.Bytes, live.Bytes), phrase.Size(live.Bytes)))
	if drop.Kept.Objects > 0 {
		p.Heading(phrase.Size(drop.Kept.Bytes) + " more would stay, because others hold it too")
		p.Table(ownerTable(drop.KeptBy, drop.Kept.Bytes))
		p.leftOut(keptLeftOut, "row")
	}
}
