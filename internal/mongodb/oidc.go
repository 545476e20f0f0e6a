package mongodb

import (
	"cmp"
	"os"

	"github.com/millrace/millrace/connector"
)

// confineOIDC keeps a connector from sending a token of the node's to a server of
// its author's choice: the driver checks no host for these logins. A token in a
// file is under the allow-list, and nothing confines one from a metadata service.
func confineOIDC(s *connector.Settings, environment string) {
	switch environment {
	case "":
	case "k8s":
		// The driver looks in this order.
		path := cmp.Or(os.Getenv("AZURE_FEDERATED_TOKEN_FILE"), os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"),
			"/var/run/secrets/kubernetes.io/serviceaccount/token")
		if _, err := s.Files().File(path); err != nil {
			s.Fail(uriKey, "ENVIRONMENT:k8s sends the server the token in %s: %v", path, err)
		}
	default:
		s.Fail(uriKey, "this ENVIRONMENT would send the server a token of the node's own cloud identity; use ENVIRONMENT:k8s, or another authMechanism")
	}
}
