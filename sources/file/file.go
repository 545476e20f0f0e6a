// Package file is the FileStream source: it sends each finished line of a file,
// or of standard input, as a record.
package file

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/connector"
)

// Plugin returns the connector.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   "org.apache.kafka.connect.file.FileStreamSourceConnector",
		Summary: "Sends each finished line of a file as a record, and follows the file as it grows.",
		Source: func(s *connector.Settings) connector.SourceConfig {
			return config{
				file:  s.File("file", "The file to read, on the node that runs the task. Without it, standard input."),
				topic: s.String("topic", "", "The topic to send the lines to.", connector.Required()),
				lines: s.Int("batch.size", 2000, "The most lines to read at a time.", connector.AtLeast(1), connector.Rare()),
			}
		},
	}
}

type config struct {
	file  connector.File
	topic string
	lines int
}

func (c config) Open(_ context.Context, task connector.Task, offsets connector.Offsets) (connector.Source, error) {
	source := &source{config: c, log: task.Log, schema: connector.NewSchema(connector.KindString, false)}
	if c.file.Path() == "" {
		source.input = newStandardInput()
		return source, nil
	}
	source.partition = map[string]any{filenameField: c.file.Path()}
	file := &followed{file: c.file}
	if offset := offsets.Offset(source.partition); offset != nil {
		var err error
		if file.offset, file.known, err = readOffset(offset); err != nil {
			return nil, connector.Permanent(fmt.Errorf("the stored offset is unusable: %w; change or reset it", err))
		}
	}
	source.input, source.position = file, file.offset
	return source, nil
}

func (c config) CheckOffset(p connector.Position) error {
	if p.Offset == nil {
		return nil
	}
	if err := c.ResumesExactly(); err != nil {
		return err
	}
	if _, ok := p.Partition[filenameField].(string); !ok {
		return errors.New(`the partition must be {"filename": PATH}`)
	}
	_, _, err := readOffset(p.Offset)
	return err
}

func (c config) ResumesExactly() error {
	if c.file.Path() == "" {
		return errors.New("standard input has no offsets and cannot be read again; set file")
	}
	return nil
}
