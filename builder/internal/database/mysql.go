package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/csv"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"
	"gopkg.in/ini.v1"
)

var mysql = engine{openMySQL, "'2006-01-02 15:04:05'"}

type mysqlSnapshot struct {
	db   *sql.DB
	conn *sql.Conn
}

// mysqlConfig takes what the address lacks from MYSQL_PWD and from [client] in ~/.my.cnf.
// The address's options are the driver's, such as tls=true.
func mysqlConfig(address *url.URL) (*driver.Config, error) {
	config, err := driver.ParseDSN("/?" + address.RawQuery)
	if err != nil {
		return nil, err
	}
	home, _ := os.UserHomeDir()
	file, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowBooleanKeys: true, SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true}, filepath.Join(home, ".my.cnf"))
	if err != nil { // its message may repeat a line
		return nil, errors.New("cannot read ~/.my.cnf; mend it, or move it away and set MYSQL_PWD")
	}
	setting := func(name string) string { return file.Section("client").Key(name).String() }
	password, _ := address.User.Password()
	config.User, config.Passwd = cmp.Or(address.User.Username(), setting("user"), os.Getenv("USER")), cmp.Or(password, os.Getenv("MYSQL_PWD"), setting("password"))
	config.Net, config.Addr = "tcp", net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), setting("port"), "3306"))
	config.DBName, config.TLSConfig = strings.TrimPrefix(address.Path, "/"), cmp.Or(config.TLSConfig, "preferred")
	config.MultiStatements, config.ParseTime, config.Logger = false, false, new(driver.NopLogger)
	return config, nil
}

func openMySQL(ctx context.Context, address *url.URL, zone *time.Location) (snapshot, error) {
	config, err := mysqlConfig(address)
	if err != nil {
		return nil, err
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := mysqlSnapshot{db: sql.OpenDB(connector)}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	statements := []string{"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", "START TRANSACTION WITH CONSISTENT SNAPSHOT"}
	if zone == time.UTC { // TIMESTAMP columns are written in the session's zone
		statements = append(statements, "SET time_zone = '+00:00'")
	}
	for _, statement := range statements {
		if _, err := s.conn.ExecContext(ctx, statement); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func (s mysqlSnapshot) writeCSV(ctx context.Context, w io.Writer, query string) error {
	rows, err := s.conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	record, err := rows.Columns()
	if err != nil {
		return err
	}
	record = slices.Clone(record)
	cells, targets := make([]sql.RawBytes, len(record)), make([]any, len(record))
	for i := range cells {
		targets[i] = &cells[i]
	}
	out := csv.NewWriter(w)
	for err = out.Write(record); err == nil && rows.Next(); {
		if err = rows.Scan(targets...); err == nil {
			for i, cell := range cells {
				record[i] = string(cell)
			}
			err = out.Write(record)
		}
	}
	out.Flush()
	return cmp.Or(err, rows.Err(), out.Error())
}

func (s mysqlSnapshot) close() { _, _ = s.conn.Close(), s.db.Close() } // nothing was written
