package stack

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Process is a child program that can be killed, frozen and started again.
// Its methods are for one goroutine at a time.
type Process struct {
	name     string
	template *exec.Cmd
	logFile  string
	ready    func() error
	cmd      *exec.Cmd
	exited   chan struct{}
}

// StartProcess runs cmd and waits until ready, if given, returns nil. When t ends, the process is killed
// and, if t failed, the end of its output is logged.
func StartProcess(t T, name string, cmd *exec.Cmd, ready func() error) *Process {
	t.Helper()
	p := newProcess(t, name, cmd, ready)
	p.Start(t)
	return p
}

func newProcess(t T, name string, cmd *exec.Cmd, ready func() error) *Process {
	p := &Process{name: name, template: cmd, ready: ready, logFile: filepath.Join(t.TempDir(), "output.log")}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("the output of %s ends:\n%s", name, tail(p.Log()))
		}
	})
	return p
}

// Start runs a process that has ended once more, with the same arguments, and waits until it is ready.
func (p *Process) Start(t T) {
	t.Helper()
	p.Launch(t)
	p.WaitReady(t)
}

// Launch is [Process.Start] without the wait.
func (p *Process) Launch(t T) {
	t.Helper()
	if p.Running() {
		t.Fatalf("%s is already running", p.name)
	}
	output, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Check(t, err)
	defer output.Close()

	cmd := &exec.Cmd{
		Path: p.template.Path, Args: p.template.Args, Env: p.template.Env, Dir: p.template.Dir, Err: p.template.Err,
		Stdout: output, Stderr: output, SysProcAttr: dieWithParent(),
	}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// The kernel's "parent" is the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // ProcessState keeps the outcome.
	}()
	Check(t, <-started)
	p.cmd, p.exited = cmd, exited
}

// WaitReady waits until the process serves requests, and ends t at once if it exits instead.
func (p *Process) WaitReady(t T) {
	t.Helper()
	if p.ready == nil {
		return
	}
	Eventually(t, func() error {
		if !p.Running() {
			t.Fatalf("%s ended: %v", p.name, p.cmd.ProcessState)
		}
		if err := p.ready(); err != nil {
			return fmt.Errorf("%s is not ready: %w", p.name, err)
		}
		return nil
	})
}

// Running reports whether the process exists, frozen or not.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	if p.Running() {
		p.Signal(syscall.SIGKILL)
		<-p.exited
	}
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop(t T) int {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Thaw()
	return p.Wait(t)
}

// Wait waits for the process to end by itself and returns the exit code.
func (p *Process) Wait(t T) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		t.Fatalf("%s is still running after %v", p.name, Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Freeze suspends the process, as a long pause of its machine would.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw resumes a frozen process.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Signal sends sig without waiting for its effect.
func (p *Process) Signal(sig syscall.Signal) {
	_ = p.cmd.Process.Signal(sig) // Signalling one's own child fails only when it has already ended.
}

// Log returns all that the process has written, over all its runs.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Output runs cmd to its end and returns its standard output. A failure ends t.
func Output(t T, cmd *exec.Cmd) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, dieWithParent()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s\n%s", filepath.Base(cmd.Path), err, tail(stdout.String()), tail(stderr.String()))
	}
	return stdout.String()
}

func tail(text string) string {
	const keep = 30
	lines := strings.Split(strings.TrimSpace(text), "\n")
	var end strings.Builder
	for _, line := range lines[max(0, len(lines)-keep):] {
		fmt.Fprintf(&end, "%.400s\n", line)
	}
	return end.String()
}
