package stack

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// PID returns the id of the current run.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// CPU returns the user and system time of the current run. It needs Linux.
func (p *Process) CPU(t T) time.Duration {
	t.Helper()
	clock := int32(^p.PID()<<3 | 2) // what clock_getcpuclockid(3) returns
	var used unix.Timespec
	Check(t, unix.ClockGettime(clock, &used))
	return time.Duration(used.Nano())
}

// RSS returns the resident memory in bytes. It needs Linux.
func (p *Process) RSS(t T) int64 {
	t.Helper()
	return p.memory(t, "VmRSS:")
}

// PeakRSS returns the most resident memory, in bytes, that the current run has held. It needs Linux.
func (p *Process) PeakRSS(t T) int64 {
	t.Helper()
	return p.memory(t, "VmHWM:")
}

// Sockets returns how many sockets the process has open. It needs Linux.
func (p *Process) Sockets(t T) (count int) {
	t.Helper()
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID()))
	Check(t, err)
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") { // It may have been closed since.
			count++
		}
	}
	return count
}

func (p *Process) memory(t T, label string) int64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	Check(t, err)
	_, line, _ := strings.Cut(string(status), label)
	var kilobytes int64
	_, err = fmt.Sscan(line, &kilobytes)
	Check(t, err)
	return kilobytes << 10
}
