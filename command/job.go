package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/configfile"
	"github.com/millrace/millrace/internal/job"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/runner"
	"github.com/millrace/millrace/internal/worker"
)

type jobOptions struct {
	plugins               []connector.Plugin
	from, to              string
	partitions            []int32
	skipDeleted           bool
	parameters, overrides []string
	dataSources, worker   string
}

func newJobCommand(plugins []connector.Plugin) *cobra.Command {
	options := jobOptions{plugins: plugins}
	command := &cobra.Command{
		Use:   "job FILE",
		Short: "Copy a range of records to a sink, and exit",
		Long: `Copy a range of each partition to a sink, and exit.

FILE is a DataWorks job that reads Kafka and writes MaxCompute, or any sink's
connector file. A range includes its start and not its end.

The exit code is 0 if the range was written, 1 if it was not, and 3 if FILE is invalid.`,
		Example: `  millrace job job.json --datasources datasources.properties
  millrace job sink.json --set bootstrap.servers=kafka:9092 --from 2026-01-31T08:00:00Z --to 2026-01-31T09:00:00Z`,
		Args: cobra.ExactArgs(1),
		RunE: options.run,
	}
	flags := command.Flags()
	flags.StringVar(&options.from, "from", "", "the `start`: an offset, a time with its zone, earliest, or committed (the consumer group's offsets)")
	flags.StringVar(&options.to, "to", "", "the `end`: an offset, a time with its zone, latest or committed")
	flags.BoolVar(&options.skipDeleted, "skip-deleted", false, "copy what is left if Kafka has deleted the start of the range")
	flags.Int32SliceVar(&options.partitions, "partition", nil, "read only these Kafka `partitions`")
	flags.StringArrayVar(&options.parameters, "param", nil, "what a ${name} in a DataWorks job stands for, as `name=value`; may be repeated")
	flags.StringVar(&options.dataSources, "datasources", "", "a properties `file` that defines a DataWorks job's data sources")
	flags.StringVar(&options.worker, "worker", "", "a worker's properties `file`, for its Kafka settings, converters and config providers")
	addSetFlag(command, &options.overrides)
	return command
}

func (o *jobOptions) run(command *cobra.Command, args []string) error {
	paceCollector(command.Context(), func() int { return 1 })
	n, err := configureNode(o.plugins, worker.Sources{
		// Whoever runs the command wrote the config, so it may use any of their files.
		Defaults: map[string]string{"group.id": "job", "bootstrap.servers": "localhost:9092", "millrace.files.allowed": "/", "millrace.log.level": "WARN"},
		File:     o.worker, Environment: os.Environ(), Overrides: o.overrides, SoleUser: true,
	}, nil, command.ErrOrStderr())
	if err != nil {
		return err
	}
	j, err := o.read(args[0])
	if err != nil {
		return connectorFileError{err}
	}
	report := n.builder.Validate(j.Config)
	for _, warning := range report.Warnings {
		j.Warnings = append(j.Warnings, warning.Error())
	}
	for _, warning := range j.Warnings {
		n.log.Warn(warning)
	}
	switch {
	case report.Plan == nil:
		return connectorFileError{fmt.Errorf("%s: %w", args[0], j.Explain(plan.Invalid(report.Problems)))}
	case report.Plan.Sink == nil:
		return connectorFileError{fmt.Errorf("%s: a job needs a sink, and this is a source", args[0])}
	}

	began, bar := time.Now(), newProgressBar(command.ErrOrStderr())
	config := runner.Config{Clients: n.Clients, FlushInterval: n.FlushInterval, StopTimeout: n.StopTimeout, Log: n.log}
	counts, err := j.Run(command.Context(), config, report.Plan, bar.show)
	bar.end()
	if err != nil {
		return fmt.Errorf("the job failed after %d records, and %d skipped: %w", counts.Records, counts.Skipped, err)
	}
	command.Printf("Done: %d written, %d skipped, in %s.\n", counts.Records, counts.Skipped, time.Since(began).Round(100*time.Millisecond))
	return nil
}

// read returns the job in a file, with the range that the flags give.
func (o *jobOptions) read(path string) (j *job.Job, err error) {
	inputs := job.Inputs{Environment: os.Environ()}
	if inputs.Parameters, err = worker.ParseOverrides(o.parameters); err != nil {
		return nil, errors.New("write each --param as name=value")
	}
	if o.dataSources != "" {
		if inputs.DataSources, err = configfile.ReadProperties(o.dataSources); err != nil {
			return nil, err
		}
	}
	if j, err = job.Read(path, inputs); err != nil {
		return nil, err
	}
	if o.from != "" {
		if j.From, err = job.ParseBound(o.from); err != nil {
			return nil, fmt.Errorf("--from: %w", err)
		}
	}
	if o.to != "" {
		if j.To, err = job.ParseBound(o.to); err != nil {
			return nil, fmt.Errorf("--to: %w", err)
		}
	}
	if o.partitions != nil {
		j.Partitions = o.partitions
	}
	j.SkipDeleted = j.SkipDeleted || o.skipDeleted
	return j, j.Check(time.Now())
}

// progressBar redraws one line on a terminal, and elsewhere adds one now and then.
type progressBar struct {
	terminal bool

	mu    sync.Mutex
	out   io.Writer
	shown time.Time
}

const clearLine = "\r\x1b[K"

func newProgressBar(out io.Writer) *progressBar {
	file, ok := out.(*os.File)
	return &progressBar{out: out, terminal: ok && isatty.IsTerminal(file.Fd()), shown: time.Now()}
}

func (b *progressBar) show(progress job.Progress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.terminal:
		fmt.Fprintf(b.out, "%s%.79s", clearLine, progress) // a line that wraps cannot be redrawn
	case time.Since(b.shown) >= 10*time.Second:
		fmt.Fprintln(b.out, progress)
		b.shown = time.Now()
	}
}

func (b *progressBar) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.terminal {
		fmt.Fprint(b.out, clearLine)
	}
	b.out = io.Discard
}
