package snapshot

// An Ending says how a recording ended. A producer whose program failed also
// sends a [Loss], which is what makes the stream incomplete.
type Ending struct {
	Kind     EndingKind
	ExitCode int64  // with EndingExited
	Signal   string // with EndingKilled: the system's words for it, such as "killed"
}

// Failed reports whether the program is known to have failed.
func (e Ending) Failed() bool {
	return e.Kind == EndingKilled || e.Kind == EndingExited && e.ExitCode != 0
}

// An EndingKind is what ended a recording.
type EndingKind uint8

// The kinds of ending.
const (
	EndingUnknown     EndingKind = iota // not recorded
	EndingDetached                      // the recorder had its snapshots, and the program ran on
	EndingInterrupted                   // the user ended the recording
	EndingExited                        // the program exited
	EndingKilled                        // a signal ended the program
	EndingGone                          // the program ended, and the recorder could not see how
)

func (k EndingKind) String() string {
	return enumName([]string{"unknown", "detached", "interrupted", "exited", "killed", "gone"}, k)
}
