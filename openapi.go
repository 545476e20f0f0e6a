// Package millrace holds the files at the top of the repository that the binary
// carries. The program is in cmd/millrace; to write a connector, see package connector.
package millrace

import _ "embed" // for go:embed

// OpenAPI is the description of the REST API.
//
//go:embed openapi.yaml
var OpenAPI string
