package phrase

import (
	"fmt"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Ending says how a recording ended, or returns "" if that is not known.
func Ending(e snapshot.Ending) string {
	switch e.Kind {
	case snapshot.EndingDetached:
		return "the recorder had its snapshots, and the program ran on"
	case snapshot.EndingInterrupted:
		return "the recording was interrupted"
	case snapshot.EndingExited, snapshot.EndingKilled:
		return "the program " + Exit(e)
	case snapshot.EndingGone:
		return "the program ended, with an unknown exit code"
	}
	return ""
}

// Exit says what a program did that exited or was killed.
func Exit(e snapshot.Ending) string {
	if e.Kind == snapshot.EndingKilled {
		return "was ended by a signal: " + e.Signal
	}
	return fmt.Sprintf("exited with code %d", e.ExitCode)
}
