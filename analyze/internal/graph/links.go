package graph

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// attachLinks moves the edges of each object that has links to the end of the
// table, where the links can follow them.
func (g *Graph) attachLinks(links snapshot.Links, shapes *shapeTable) {
	slices.SortStableFunc(links, func(a, b snapshot.Link) int { return cmp.Compare(a.From, b.From) })
	t := &g.edges
	for len(links) > 0 {
		count := 1
		for count < len(links) && links[count].From == links[0].From {
			count++
		}
		own := links[:count]
		links = links[count:]

		from := g.At(own[0].From)
		if from == None {
			g.strayLinks = append(g.strayLinks, own...)
			continue
		}
		row := &g.objects[from]
		first, edges := row.firstEdge, shapes.all[row.shape].edges
		row.firstEdge, row.shape = Edge(t.targets.rows), shapes.with(row.shape, uint32(count), 0)
		for e := first; e < first+Edge(edges); e++ {
			t.addLink(snapshot.Link{From: own[0].From, To: t.address(e), Kind: g.Kind(e), Label: g.Label(e)})
		}
		for _, link := range own {
			t.addLink(link)
		}
	}
}

func (t *edgeTable) addLink(link snapshot.Link) {
	var labels []snapshot.Label
	if link.Label != 0 {
		labels = []snapshot.Label{link.Label}
	}
	t.add([]snapshot.Address{link.From}, []snapshot.Address{link.To}, []snapshot.EdgeKind{link.Kind}, labels)
}
