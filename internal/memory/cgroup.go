package memory

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Container is the cgroup whose memory limit is the tightest on a process.
type Container struct {
	Limit uint64
	// Usage leaves out the file cache that is not in use, as dashboards do. It
	// counts the group's other processes too. Zero means unknown.
	Usage uint64
}

// noLimit is less than the number by which version 1 says that there is none.
const noLimit = 1 << 62

// A hierarchy is a version of cgroups: its file system, and its names for what we read.
type hierarchy struct {
	fileSystem, controller string
	limitFile, usageFile   string
	idleCacheKey           string
}

// A system may mount both versions, and then has the memory controller in the first.
var hierarchies = []hierarchy{
	{"cgroup", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"},
	{"cgroup2", "", "memory.max", "memory.current", "inactive_file"},
}

// ContainerOf returns the container of the process that has a folder in root/proc.
//
// It looks through our own mounts first, which on a host show the groups
// above the process's too. From another container only the process's show any.
func ContainerOf(root, proc string) Container {
	views := []struct{ mountinfo, root string }{
		{filepath.Join(root, "proc", "self", "mountinfo"), root},
		{filepath.Join(proc, "mountinfo"), filepath.Join(proc, "root")},
	}
	for _, h := range hierarchies {
		group, member := h.groupOf(proc)
		if !member {
			continue
		}
		for _, view := range views {
			if mountPoint, below, found := h.locate(group, view.mountinfo); found {
				return h.tightest(filepath.Join(view.root, mountPoint), below)
			}
		}
	}
	return Container{}
}

// groupOf reads lines such as "4:memory:/docker/1f" and "0::/docker/1f".
func (h hierarchy) groupOf(proc string) (group string, member bool) {
	for _, line := range linesOf(filepath.Join(proc, "cgroup")) {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), h.controller) {
			return fields[2], true
		}
	}
	return "", false
}

// locate finds a mount that shows a group, and the group's path below it. A line
// is like "40 36 0:36 /docker /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory".
func (h hierarchy) locate(group, mountinfo string) (mountPoint, below string, found bool) {
	const rootField, pointField = 3, 4
	for _, line := range linesOf(mountinfo) {
		left, right, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(left), strings.Fields(right)
		if len(mount) <= pointField || len(source) < 3 || source[0] != h.fileSystem ||
			h.controller != "" && !slices.Contains(strings.Split(source[2], ","), h.controller) {
			continue
		}
		// A group outside our cgroup namespace has a path that starts with "/..".
		rest, under := strings.CutPrefix(group+"/", strings.TrimSuffix(mount[rootField], "/")+"/")
		if below = filepath.Join(".", rest); under && filepath.IsLocal(below) {
			return mount[pointField], below, true
		}
	}
	return "", "", false
}

// tightest goes from a group up to the top of its mount.
func (h hierarchy) tightest(mountPoint, group string) (tightest Container) {
	for ; ; group = filepath.Dir(group) {
		dir := filepath.Join(mountPoint, group)
		limit := numberIn(filepath.Join(dir, h.limitFile), "")
		stat := filepath.Join(dir, "memory.stat")
		if inherited := numberIn(stat, "hierarchical_memory_limit"); group == "." && inherited > 0 {
			limit = inherited // version 1 tells of the groups that the mount hides
		}
		if 0 < limit && limit < noLimit && (tightest.Limit == 0 || limit < tightest.Limit) {
			usage := numberIn(filepath.Join(dir, h.usageFile), "")
			tightest = Container{Limit: limit, Usage: usage - min(numberIn(stat, h.idleCacheKey), usage)}
		}
		if group == "." {
			return tightest
		}
	}
}

// numberIn returns the number that follows a key at the start of a line, or 0.
func numberIn(file, key string) uint64 {
	for _, line := range linesOf(file) {
		value, hasKey := strings.CutPrefix(line, key)
		first, _, _ := strings.Cut(strings.TrimSpace(value), " ")
		if number, err := strconv.ParseUint(first, 10, 64); hasKey && err == nil {
			return number
		}
	}
	return 0
}

// linesOf takes a file that cannot be read for an empty one.
func linesOf(file string) []string {
	data, _ := os.ReadFile(file)
	return strings.Split(string(data), "\n")
}
