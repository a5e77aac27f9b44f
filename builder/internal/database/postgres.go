package database

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A column with no zone ignores the literal's offset.
var postgres = engine{openPostgres, "'2006-01-02 15:04:05-07:00'"}

type postgresSnapshot struct{ conn *pgconn.PgConn }

// openPostgres takes what the address lacks from the PG* variables, ~/.pgpass and the
// service file, as psql does.
func openPostgres(ctx context.Context, address *url.URL, zone *time.Location) (snapshot, error) {
	config, err := pgconn.ParseConfig(address.String())
	if err != nil { // its message repeats the address
		return nil, cmp.Or(errors.Unwrap(err), errors.New("the address has a setting that cannot be used"))
	}
	maps.Copy(config.RuntimeParams, map[string]string{"application_name": "salesrank", "client_encoding": "UTF8", "DateStyle": "ISO"})
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := postgresSnapshot{conn}
	begin := "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
	if zone == time.UTC {
		begin += "; SET LOCAL TIME ZONE 'UTC'"
	}
	if _, err := conn.Exec(ctx, begin+"; SELECT 1").ReadAll(); err != nil { // the first query takes the snapshot
		s.close()
		return nil, err
	}
	return s, nil
}

func (s postgresSnapshot) writeCSV(ctx context.Context, w io.Writer, query string) error {
	// Only one statement can be prepared, so the query cannot end the transaction.
	if _, err := s.conn.Prepare(ctx, "", query, nil); err != nil {
		return err
	}
	_, err := s.conn.CopyTo(ctx, w, "COPY ("+query+"\n) TO STDOUT WITH (FORMAT csv, HEADER)")
	return err
}

func (s postgresSnapshot) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // nothing was written
}
