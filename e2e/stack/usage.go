package stack

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// CPU returns the user and system time of the current run, to a hundredth of a second. It needs Linux.
func (p *Process) CPU(t T) time.Duration {
	t.Helper()
	const (
		tick         = 10 * time.Millisecond
		utime, stime = 11, 12 // counted from the field after the program's name
	)
	stat := p.readProc(t, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	return time.Duration(number(t, fields[utime])+number(t, fields[stime])) * tick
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

func (p *Process) memory(t T, label string) int64 {
	t.Helper()
	_, kilobytes, found := strings.Cut(p.readProc(t, "status"), label)
	if !found {
		t.Fatalf("%s has ended", p.name)
	}
	return number(t, strings.Fields(kilobytes)[0]) << 10
}

func (p *Process) readProc(t T, file string) string {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))
	Check(t, err)
	return string(text)
}

func number(t T, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	Check(t, err)
	return n
}
