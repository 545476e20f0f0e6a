package mongodb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/millrace/millrace/connector"
)

// Namespace names a collection.
type Namespace struct{ Database, Collection string }

// String returns database.collection, or the database if there is no collection.
func (n Namespace) String() string {
	if n.Collection == "" {
		return n.Database
	}
	return n.Database + "." + n.Collection
}

// Need is what a connector must be allowed to do. A blank part of its
// namespace is not known until records flow, and any grant may cover it.
type Need struct {
	Namespace
	Actions []string
}

type privilege struct {
	Resource struct{ DB, Collection string }
	Actions  []string
}

func (p privilege) grants(action string, on Namespace) bool {
	covers := func(granted, needed string) bool { return granted == "" || needed == "" || granted == needed }
	return covers(p.Resource.DB, on.Database) && covers(p.Resource.Collection, on.Collection) &&
		(slices.Contains(p.Actions, action) || slices.Contains(p.Actions, "anyAction"))
}

// Check logs in and reports the rights that the user lacks.
func (c Connection) Check(ctx context.Context, needs ...Need) []connector.Problem {
	privileges, err := c.privileges(ctx)
	if err != nil {
		return []connector.Problem{{Key: uriKey, Message: err.Error()}}
	}
	var problems []connector.Problem
	for _, need := range needs {
		missing := slices.DeleteFunc(slices.Clone(need.Actions), func(action string) bool {
			return slices.ContainsFunc(privileges, func(p privilege) bool { return p.grants(action, need.Namespace) })
		})
		if len(privileges) > 0 && len(missing) > 0 {
			message := fmt.Sprintf("the user lacks rights on %q; grant %s", need.Namespace, strings.Join(missing, ", "))
			problems = append(problems, connector.Problem{Key: uriKey, Message: message})
		}
	}
	return problems
}

// privileges returns the user's rights. A deployment with no login lists none.
func (c Connection) privileges(ctx context.Context) ([]privilege, error) {
	c.api = nil // connectionStatus is outside the Stable API
	client, err := c.Connect()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var status struct {
		AuthInfo struct {
			Privileges []privilege `bson:"authenticatedUserPrivileges"`
		} `bson:"authInfo"`
	}
	command := bson.D{{Key: "connectionStatus", Value: 1}, {Key: "showPrivileges", Value: true}}
	anyMember := options.RunCmd().SetReadPreference(readpref.PrimaryPreferred())
	err = client.Database("admin").RunCommand(ctx, command, anyMember).Decode(&status)
	return status.AuthInfo.Privileges, Classify(err)
}
