package main

import (
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/convert/registry"
	"github.com/millrace/millrace/internal/transform"
	filesink "github.com/millrace/millrace/sinks/file"
	jdbcsink "github.com/millrace/millrace/sinks/jdbc"
	"github.com/millrace/millrace/sinks/maxcompute"
	mongosink "github.com/millrace/millrace/sinks/mongodb"
	"github.com/millrace/millrace/sinks/opensearch"
	tdenginesink "github.com/millrace/millrace/sinks/tdengine"
	"github.com/millrace/millrace/sources/datagen"
	filesource "github.com/millrace/millrace/sources/file"
	jdbcsource "github.com/millrace/millrace/sources/jdbc"
	mongosource "github.com/millrace/millrace/sources/mongodb"
	tdenginesource "github.com/millrace/millrace/sources/tdengine"
)

// plugins is the one list of what configs can name.
func plugins() []connector.Plugin {
	return slices.Concat(
		[]connector.Plugin{
			datagen.Plugin(),
			filesink.Plugin(),
			filesource.Plugin(),
			jdbcsink.Plugin(),
			jdbcsource.Plugin(),
			maxcompute.Plugin(),
			mongosink.Plugin(),
			mongosource.Plugin(),
			opensearch.Plugin(),
			tdenginesink.Plugin(),
			tdenginesource.Plugin(),
		},
		convert.Plugins(),
		registry.Plugins(),
		transform.Plugins(),
		transform.AivenPlugins(),
	)
}
