// Package convert holds Apache Kafka's converters, which turn the bytes of keys,
// values and headers into data and back.
package convert

import "github.com/millrace/millrace/connector"

const apache = "org.apache.kafka.connect."

// Plugins returns the converters.
func Plugins() []connector.Plugin {
	return []connector.Plugin{
		{
			Class:     apache + "json.JsonConverter",
			Summary:   "Reads and writes JSON, plain or in an envelope with its schema.",
			Converter: newJSON,
		},
		{
			Class:     apache + "storage.StringConverter",
			Summary:   "Reads text, and writes any value in Java's text form.",
			Converter: newString,
		},
		{
			Class:     apache + "converters.ByteArrayConverter",
			Summary:   "Passes bytes through unchanged.",
			Converter: newByteArray,
		},
		fixedWidthPlugin("Boolean", connector.KindBool, 1),
		fixedWidthPlugin("Short", connector.KindInt16, 2),
		fixedWidthPlugin("Integer", connector.KindInt32, 4),
		fixedWidthPlugin("Long", connector.KindInt64, 8),
		fixedWidthPlugin("Float", connector.KindFloat32, 4),
		fixedWidthPlugin("Double", connector.KindFloat64, 8),
		{
			Class:           apache + "storage.SimpleHeaderConverter",
			Summary:         "Writes header values as text, and guesses their types when it reads them.",
			HeaderConverter: func(*connector.Settings) connector.Converter { return &simpleHeader{} },
		},
	}
}
