// Etcd is the real etcd server as a process, for tests that kill and freeze it.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
