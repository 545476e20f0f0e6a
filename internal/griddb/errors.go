package griddb

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/griddb/wire"
)

// The server's error codes that callers act on.
const (
	CodeBadName       = 1008
	CodeLoginRefused  = 10005 // for a wrong user, password or database
	CodeNotInCluster  = 10008
	CodeWrongCluster  = 10053
	CodeNameTaken     = 10095 // by a table whose name differs in letter case
	CodeBadColumns    = 60015 // two of one name, or a key of the wrong type
	CodeBadValue      = 60079 // a string too long, or a time out of range
	CodeDuplicateKey  = 60154
	CodeSyntax        = 240001
	CodeNoColumn      = 240008
	CodeColumnCount   = 240014 // an INSERT does not have a value for each column
	CodeNullViolation = 270006
	CodeNoTable       = 280005
	CodeKeyNotFirst   = 280014
	CodeOverflow      = 305004
	CodeWrongType     = 305010 // also for NULL in a NOT NULL column
)

// Error is a request's failure as the server reported it. The connection is still good.
type Error struct {
	Code    int
	Message string
	// Unavailable says that the node, not the request, is at fault, so a later try may succeed.
	Unavailable bool
}

func (e *Error) Error() string { return fmt.Sprintf("GridDB error %d: %s", e.Code, e.Message) }

// Code returns the code of the [Error] in err's chain, or 0.
func Code(err error) int {
	if reported, ok := errors.AsType[*Error](err); ok {
		return reported.Code
	}
	return 0
}

// readError reads a stack of causes, of which the first is the one to show.
func readError(r *wire.Reader, status byte) error {
	const (
		leastEntrySize = 24
		longestMessage = 600 // it quotes the SQL, which may have thousands of parameters
	)
	e := new(Error)
	for i := range r.Count(leastEntrySize) {
		code, message := r.Int32(), r.Text()
		_, _, _, _ = r.Block(), r.Block(), r.Block(), r.Int32() // where in the server it arose
		if i == 0 {
			e.Code, e.Message = int(code&0xffffff), message
		}
	}
	e.Message = cmp.Or(e.Message, r.Text())
	if err := r.Err(); err != nil {
		return err
	}
	if len(e.Message) > longestMessage {
		e.Message = strings.ToValidUTF8(e.Message[:longestMessage], "") + "…"
	}
	switch e.Code {
	case CodeLoginRefused:
		e.Message = "the login was refused: check the user, the password and the database's name"
	case CodeWrongCluster:
		e.Message = "the node belongs to another cluster: check the cluster's name in the URL"
	default:
		e.Unavailable = status != wire.StatusStatementError
	}
	return e
}
