// Package opensearch tests the OpenSearch sink against a real server: by itself
// for what it stores, and inside a node for the tutorial and for faults.
package opensearch
