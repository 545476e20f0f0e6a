// Package mongodb holds what the MongoDB sink and source share: the connection
// keys, the classes of the server's errors, and BSON in the forms that the Java
// driver reads and writes.
//
// BSON stays bytes throughout. Functions that walk it trust it to be well
// formed: it comes from the server, from this package, or through [Validate].
package mongodb
