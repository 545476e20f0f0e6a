package offsets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/millrace/millrace/connector"
)

type requestedPosition struct {
	Partition json.RawMessage `json:"partition"`
	Offset    json.RawMessage `json:"offset"`
}

// EncodeRequest returns a user's change to a source's offsets in the form that the
// connector's record holds until its next task has carried it out.
func EncodeRequest(positions []connector.Position) (json.RawMessage, error) {
	requested := make([]requestedPosition, len(positions))
	for i, position := range positions {
		requested[i] = requestedPosition{AppendMap(nil, position.Partition), AppendMap(nil, position.Offset)}
	}
	return json.Marshal(requested)
}

// DecodeRequest undoes [EncodeRequest].
func DecodeRequest(request json.RawMessage) ([]connector.Position, error) {
	var requested []requestedPosition
	err := json.Unmarshal(request, &requested)
	positions := make([]connector.Position, len(requested))
	for i, r := range requested {
		partition, partitionErr := ParseMap(r.Partition)
		offset, offsetErr := ParseMap(r.Offset)
		positions[i], err = connector.Position{Partition: partition, Offset: offset}, errors.Join(err, partitionErr, offsetErr)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the request to change offsets: %w", err)
	}
	return positions, nil
}

// Apply writes the positions of a request. It loads first, so that each goes under
// the key that it already has.
func (l *Ledger) Apply(ctx context.Context, request json.RawMessage) error {
	positions, err := DecodeRequest(request)
	if err != nil {
		return err
	}
	if err := l.Load(ctx); err != nil && !errors.Is(err, ErrDamaged) {
		return err
	}
	return l.Write(ctx, positions)
}
