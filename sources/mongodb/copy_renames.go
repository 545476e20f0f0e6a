package mongodb

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/millrace/millrace/internal/mongodb"
)

// A rename can move documents from ahead of a copy to a name that it has passed
// or never listed, and the stream does not show them. So a copy of more than one
// collection ends by copying the target of each rename made since it began.

// afterCollections returns the position that follows the last document of the
// listed collections, or of a renamed one.
func (s *source) afterCollections() position {
	next := position{token: s.at.token, copying: s.watch.Collection == "", renames: s.at.renames}
	if next.copying && next.renames == nil {
		next.renames = next.token
	}
	return next
}

// followRename moves the position to the target of the next rename, or to the
// stream if there was none up to the given time.
func (s *source) followRename(ctx context.Context, until *bson.Timestamp) error {
	scope := watchConfig{Namespace: s.watch.Namespace, await: s.watch.await}
	renames := bson.M{"$match": bson.M{"operationType": "rename"}}
	cursor, err := scope.open(ctx, s.client, options.ChangeStream().SetStartAfter(bson.Raw(s.at.renames)), renames)
	if err != nil {
		return err
	}
	defer cursor.Close(ctx)
	for !cursor.TryNext(ctx) {
		if err := cursor.Err(); err != nil {
			return err
		}
		// The server ends the cursor at a drop of the database, which leaves nothing to copy.
		if cursor.ID() == 0 || hasReached(cursor.ResumeToken(), until) {
			s.at = position{token: s.at.token}
			return nil
		}
	}
	to := mongodb.Get(mongodb.Embed(bytes.Clone(cursor.Current)), "to")
	s.at.namespace, s.at.after, s.at.renames = namespaceOf(to), mongodb.Value{}, bytes.Clone(cursor.ResumeToken())
	return nil
}

// hasReached relies on a token's starting with its time, in hexadecimal. Of a
// server that tells no such times, an empty reply has to do.
func hasReached(token []byte, at *bson.Timestamp) bool {
	digits, timed := strings.CutPrefix(mongodb.Text(mongodb.Get(mongodb.Embed(token), "_data")), "82")
	return at == nil || !timed || digits >= fmt.Sprintf("%08X%08X", at.T, at.I)
}
