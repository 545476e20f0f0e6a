package main

import (
	"fmt"
	"os"

	"github.com/prometheus/procfs"

	"github.com/millrace/millrace/e2e/stack"
)

// A split says where the machine's time went, in seconds of one core. It shows who bounds a rate.
type split struct {
	worker, broker, bench, idle, all float64
	// kernel is the part of the worker's time that the kernel spent for it.
	kernel float64
}

// splitHeading names the cells that [split.String] gives.
const splitHeading = "Cores: worker (its kernel part), broker, other system, idle"

// spent returns the split since the machine started.
func (b *bench) spent(t stack.T, worker *stack.Worker) split {
	proc, err := procfs.NewDefaultFS()
	stack.Check(t, err)
	machine, err := proc.Stat()
	stack.Check(t, err)
	stat := func(pid int) procfs.ProcStat {
		process, err := proc.Proc(pid)
		stack.Check(t, err)
		stat, err := process.Stat()
		stack.Check(t, err)
		return stat
	}
	cpu, ours := machine.CPUTotal, stat(worker.PID())
	idle := cpu.Idle + cpu.Iowait
	return split{
		worker: ours.CPUTime(), kernel: procfs.ProcStat{STime: ours.STime}.CPUTime(),
		broker: stat(b.broker().Brokers[0].PID()).CPUTime(), bench: stat(os.Getpid()).CPUTime(),
		idle: idle, all: idle + cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ,
	}
}

// add takes in the time between two readings.
func (s *split) add(from, to split) {
	s.worker += to.worker - from.worker
	s.kernel += to.kernel - from.kernel
	s.broker += to.broker - from.broker
	s.bench += to.bench - from.bench
	s.idle += to.idle - from.idle
	s.all += to.all - from.all
}

// String gives percentages. What they lack of 100 is the benchmark's own counting and its proxy.
func (s split) String() string {
	percent := func(part float64) float64 { return 100 * max(0, part) / s.all }
	other := s.all - s.worker - s.broker - s.bench - s.idle
	return fmt.Sprintf("%.0f (%.0f), %.0f, %.0f, %.0f", percent(s.worker), percent(s.kernel), percent(s.broker), percent(other), percent(s.idle))
}
