// Package jdbc tests the JDBC sink and source against databases. A plain test run
// has SQLite; with the tag e2e, the same cases run on PostgreSQL and MySQL.
package jdbc
