// Package parts holds benchmarks of the plugins and commands that have no Java peer
// to run beside, on every shape of record. They end with a Markdown table, in which a
// part or a shape that costs too much stands out.
package parts
