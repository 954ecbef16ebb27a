package main

import "github.com/spf13/cobra"

func (a *app) recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Record a .NET or Mono process, or a simulated collector",
		Example: `  heapsnap record dotnet --pid 1234 -o app.heapsnap
  heapsnap record mono -o app.heapsnap -- mono app.exe
  heapsnap record sim socket-server -o server.heapsnap`,
	}
	cmd.AddCommand(a.recordDotnetCommand())
	cmd.AddCommand(a.recordSimCommand())
	cmd.AddCommand(a.recordMonoCommand())
	requireSubcommand(cmd, "runtime")
	return cmd
}
