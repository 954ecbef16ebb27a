package live

import "os/exec"

// Windows has no resumer: a descendant that starts .NET after we have gone waits for ever.
type resumer struct{}

// EnableResumer does nothing on Windows.
func EnableResumer() {}

func startResumer(string, *exec.Cmd) (*resumer, error) { return new(resumer), nil }

func (*resumer) commandStarted()           {}
func (*resumer) deserted() <-chan struct{} { return nil }
func (*resumer) takeOver() bool            { return false }
