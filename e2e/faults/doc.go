// Package faults tests clusters of real Millrace processes, on three real brokers
// and real etcd, while parts of them are killed, frozen, stopped and cut off.
// The tests judge by what the destination holds. They need the build tag e2e;
// `make soak` runs the seeded suite at length.
package faults
