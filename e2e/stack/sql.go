package stack

import (
	"database/sql"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
)

// The releases of the SQL servers.
const (
	PostgreSQLVersion = "18.6"
	MySQLVersion      = "9.6.0"
)

// SQLServer is a running PostgreSQL or MySQL. Its administrator has no password.
type SQLServer struct {
	*Process
	Addr string
	// Scheme is what follows jdbc: in its URLs.
	Scheme string
	User   string

	open func(t T, database string) *sql.DB
}

// SQLDatabase is a database for one test.
type SQLDatabase struct {
	*sql.DB
	Name string
	// Config points a JDBC connector at it.
	Config Props
}

// NewDatabase creates an empty database.
func (s *SQLServer) NewDatabase(t T) *SQLDatabase {
	t.Helper()
	name := strings.ReplaceAll(Unique("db"), "-", "_")
	admin := s.open(t, "")
	defer admin.Close()
	_, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name)
	Check(t, err)
	db := s.open(t, name)
	t.Cleanup(func() { _ = db.Close() })
	return &SQLDatabase{db, name, Props{"connection.url": "jdbc:" + s.Scheme + "://" + s.Addr + "/" + name, "connection.user": s.User}}
}

func (s *SQLServer) start(t T, cmd *exec.Cmd) *SQLServer {
	t.Helper()
	s.Process = StartProcess(t, s.Scheme, cmd, func() error {
		db := s.open(t, "")
		defer db.Close()
		return db.PingContext(t.Context())
	})
	return s
}

// StartPostgreSQL starts a server, with args added to its command line.
func StartPostgreSQL(t T, args ...string) *SQLServer {
	t.Helper()
	bin, data := Conda(t, "postgresql="+PostgreSQLVersion), filepath.Join(t.TempDir(), "data")
	Output(t, unprivileged(t, filepath.Join(bin, "initdb"), "--pgdata", data, "--username", "postgres", "--auth", "trust",
		"--encoding", "UTF8", "--locale", "C", "--no-sync"))
	s := &SQLServer{Addr: FreeAddr(t), Scheme: "postgresql", User: "postgres"}
	s.open = func(t T, database string) *sql.DB {
		db, err := sql.Open("pgx", "postgres://postgres@"+s.Addr+"/"+database+"?sslmode=disable&timezone=UTC")
		Check(t, err)
		return db
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	s.start(t, unprivileged(t, filepath.Join(bin, "postgres"), append([]string{"-D", data, "-h", host, "-p", port, "-k", ""}, args...)...))
	t.Cleanup(func() { // If it were killed, it would leave its shared memory behind.
		if s.Running() {
			s.Signal(syscall.SIGQUIT)
			s.Thaw()
			s.Wait(t)
		}
	})
	return s
}

// unprivileged runs a program that refuses root as nobody, still able to use root's cache.
func unprivileged(t T, program string, args ...string) *exec.Cmd {
	t.Helper()
	if os.Geteuid() != 0 {
		return exec.Command(program, args...)
	}
	return Tool(t, "setpriv", append([]string{
		"--reuid", "65534", "--regid", "65534", "--clear-groups", "--pdeathsig", "keep", "--securebits", "+no_setuid_fixup",
		"--inh-caps", "+dac_override", "--ambient-caps", "+dac_override", program,
	}, args...)...)
}

// StartMySQL starts a server, with args added to its command line.
func StartMySQL(t T, args ...string) *SQLServer {
	t.Helper()
	mysqld, dir := filepath.Join(Conda(t, "mysql-server="+MySQLVersion), "mysqld"), t.TempDir()
	common := []string{"--no-defaults", "--skip-log-bin", "--skip-performance-schema"}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	empty := Install(t, "mysql-data-"+MySQLVersion, func(dir string) {
		Output(t, exec.Command(mysqld, append(common, "--initialize-insecure", "--innodb-redo-log-capacity=8M", "--datadir="+dir)...))
	})
	data := filepath.Join(dir, "data")
	Check(t, os.CopyFS(data, os.DirFS(empty)))

	s := &SQLServer{Addr: FreeAddr(t), Scheme: "mysql", User: "root"}
	s.open = func(t T, database string) *sql.DB {
		config := mysql.NewConfig()
		config.Net, config.Addr, config.User, config.DBName, config.Logger = "tcp", s.Addr, s.User, database, &mysql.NopLogger{}
		connector, err := mysql.NewConnector(config)
		Check(t, err)
		return sql.OpenDB(connector)
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	return s.start(t, exec.Command(mysqld, append(append(common, "--datadir="+data, "--bind-address="+host, "--port="+port,
		"--socket="+filepath.Join(dir, "socket"), "--mysqlx=OFF", "--default-time-zone=+00:00"), args...)...))
}
