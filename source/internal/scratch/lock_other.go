//go:build !linux && !darwin

package scratch

import "os"

func lock(*os.File) bool { return false }
