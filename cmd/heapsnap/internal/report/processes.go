package report

import (
	"cmp"
	"strconv"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// A Process is a running .NET process that could be recorded.
type Process struct {
	PID         int    `json:"pid"`
	CommandLine string `json:"command_line"`
	Socket      string `json:"socket"`
}

// Processes lists the .NET processes.
func Processes(out render.Output, processes []Process) error {
	result := struct {
		analyze.Status
		Processes []Process `json:"processes"`
	}{analyze.Status{Complete: true, Warnings: []string{}}, processes}
	return show(out, result, func(p *page) {
		if len(processes) == 0 {
			p.Paragraph("No .NET process can be seen from here. Those of other users need root, " +
				"and those that run with DOTNET_EnableDiagnostics=0 cannot be recorded.")
			return
		}
		list := render.NewTable(render.FigureColumn("pid"), render.TextColumn("command"))
		for _, process := range processes {
			list.Add(strconv.Itoa(process.PID), cmp.Or(process.CommandLine, process.Socket))
		}
		p.Table(list)
		p.Note("Record one with: heapsnap record dotnet --pid N -o app.heapsnap")
	})
}
