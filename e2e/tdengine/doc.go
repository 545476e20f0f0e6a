// Package tdengine runs the TDengine examples on real Kafka, against the server
// that package tdenginetest provides.
package tdengine
