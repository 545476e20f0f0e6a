package sqldb

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace/millrace/connector"
)

// MySQL keeps a TIMESTAMP as an instant, but sends and takes it as text on the session's clock,
// with no offset. Setting that clock to db.timezone would change what NOW() gives the tables'
// defaults and triggers, and a server need not know zones by name. So the two are only compared.

// mysqlSkew returns how far the session's clock is from db.timezone, in winter or in summer.
func mysqlSkew(ctx context.Context, s *Session) (time.Duration, error) {
	for _, month := range []time.Month{time.January, time.July} {
		noon := time.Date(time.Now().Year(), month, 15, 12, 0, 0, 0, s.Zone)
		var seconds int64
		if err := s.Conn.QueryRowContext(ctx, "SELECT UNIX_TIMESTAMP('"+noon.Format(time.DateTime)+"')").Scan(&seconds); err != nil {
			return 0, err
		}
		if skew := time.Unix(seconds, 0).Sub(noon); skew != 0 {
			return skew.Abs(), nil
		}
	}
	return 0, nil
}

// CheckZone refuses a column whose values would change on their way through the session.
func (s *Session) CheckZone(column *Column) error {
	if s.skew == 0 || column.Type != "TIMESTAMP" {
		return nil
	}
	return connector.Permanent(fmt.Errorf("the server's time zone is not db.timezone, so the TIMESTAMP column %q would be off by %v; "+
		"set db.timezone to the server's zone, or leave it at UTC and add sessionVariables=time_zone='%%2B00:00' to the URL", column.Name, s.skew))
}
