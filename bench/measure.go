//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A job is a command, with what each run of it took.
type job struct {
	name               string
	command            []string
	wall, cpu, peakMiB []float64
}

func newJob(name string, command ...string) *job { return &job{name: name, command: command} }

func (j *job) runOnce() {
	start := time.Now()
	state := run(j.command...)
	j.wall = append(j.wall, time.Since(start).Seconds())
	j.cpu = append(j.cpu, (state.UserTime() + state.SystemTime()).Seconds())
	j.peakMiB = append(j.peakMiB, float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1024)
}

// run discards a command's output, and ends the benchmark if it fails.
func run(command ...string) *os.ProcessState {
	var stderr strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, &stderr))
	}
	return cmd.ProcessState
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// printTimes gives medians, and their ratios to the first job's.
func printTimes(jobs []*job) {
	fmt.Println("| work | wall, s | ratio | CPU, s | ratio | peak, MiB | ratio |\n|---|---:|---:|---:|---:|---:|---:|")
	peer := jobs[0]
	for _, j := range jobs {
		wall, cpu, peak := median(j.wall), median(j.cpu), median(j.peakMiB)
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2f | %.0f | %.2f |\n",
			j.name, wall, wall/median(peer.wall), cpu, cpu/median(peer.cpu), peak, peak/median(peer.peakMiB))
	}
}

// printSizes compares each raw capture with its conversion.
func printSizes(pairs [][2]string) {
	megabytes := func(path string) float64 {
		info, err := os.Stat(path)
		check(err)
		return float64(info.Size()) / 1e6
	}
	fmt.Println("\n| capture | raw, MB | zstd -3, MB | .heapsnap, MB | ratio |\n|---|---:|---:|---:|---:|")
	for _, pair := range pairs {
		raw, converted := pair[0], pair[1]
		run("zstd", "-3", "-qf", raw, "-o", raw+".zst")
		packed := megabytes(raw + ".zst")
		fmt.Printf("| %s | %.1f | %.1f | %.2f | %.2f |\n", filepath.Base(raw), megabytes(raw), packed, megabytes(converted), megabytes(converted)/packed)
	}
}
