package events

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/remotetask/remote-task/migrations"
)

const (
	poolConnections = 12
	// A rebuild reads on one connection while it writes on another.
	fewestConnections = 2
	oldestServer      = 15
	// trustedIdleness is pgx's own default for how long a connection may rest and then be used without a ping.
	trustedIdleness = time.Second
)

// sessionSettings hold on every connection. Our queries are written for their indexes, and a plan that was cached
// while a table was empty must not go on scanning it.
var sessionSettings = map[string]string{
	"enable_seqscan": "off", "jit": "off", "default_transaction_isolation": "read committed",
	"idle_in_transaction_session_timeout": "10s", "standard_conforming_strings": "on", "client_encoding": "UTF8",
}

func openPostgres(ctx context.Context, url string, steps ...func(*postgres, context.Context) error) (*Log, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the database URL can't be read: it must be like postgres://user:password@host:5432/database")
	}
	p := &postgres{url: url, id: strings.ToLower(rand.Text()), config: config}
	log := &Log{store: p}
	for _, step := range append([]func(*postgres, context.Context) error{(*postgres).connect}, steps...) {
		err = step(p, ctx)
		if log.batches = p.batches; err != nil {
			c := config.ConnConfig
			return nil, errors.Join(fmt.Errorf("database %s on %s:%d: %w", c.Database, c.Host, c.Port, err), log.Close())
		}
	}
	return log, nil
}

func (p *postgres) connect(ctx context.Context) (err error) {
	c := p.config.ConnConfig
	if !strings.Contains(p.url, "pool_max_conns") {
		p.config.MaxConns = poolConnections
	}
	if p.config.MaxConns < fewestConnections {
		return fmt.Errorf("pool_max_conns must be %d or more", fewestConnections)
	}
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = connectPatience
	}
	for name, value := range sessionSettings {
		c.RuntimeParams[name] = value
	}
	c.RuntimeParams["application_name"] = applicationPrefix + p.id
	// A connection that was busy when the node froze looks fresh after the thaw, though another node has ended it.
	p.config.ShouldPing = func(_ context.Context, conn pgxpool.ShouldPingParams) bool {
		return conn.IdleDuration > trustedIdleness || p.lapsed()
	}
	if p.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), p.config); err != nil {
		return err
	}
	p.db = sqlx.NewDb(stdlib.OpenDBFromPool(p.pool), "pgx")
	var version int
	var encoding, synced string
	err = p.pool.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
		current_setting('synchronous_commit')`).Scan(&version, &encoding, &synced)
	switch {
	case err != nil:
		return err
	case version < oldestServer:
		return fmt.Errorf("it is PostgreSQL %d, and must be %d or later", version, oldestServer)
	case encoding != "UTF8":
		return fmt.Errorf("its encoding is %s, and must be UTF8", encoding)
	case synced == "off":
		return errors.New("synchronous_commit is off, so it could lose a prompt that was acknowledged: add synchronous_commit=on to the URL")
	}
	return nil
}

// holdsLog goes by a function of the first migration. Any program might have a table named events.
const holdsLog = `to_regproc('event_digest') IS NOT NULL`

func (p *postgres) needLog(ctx context.Context) error {
	var exists bool
	if err := p.pool.QueryRow(ctx, `SELECT `+holdsLog).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		return errors.New("it holds no remote-task log")
	}
	return migrations.Postgres.Check(ctx, p.db.DB)
}

// refuseStrangers keeps a log out of another program's database, where a rebuild would drop any table with a
// projection's name. goose's table may be left from a first start that was cut short.
func (p *postgres) refuseStrangers(ctx context.Context) error {
	names, err := texts(p.pool.Query(ctx, `SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE NOT `+holdsLog+` AND nspname = ANY (current_schemas(false)) AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relname <> 'goose_db_version'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') ORDER BY 1 LIMIT 3`))
	if len(names) > 0 {
		return fmt.Errorf("it has another program's tables, such as %q: remote-task needs a database of its own", names)
	}
	return err
}

func (p *postgres) openForWriting(ctx context.Context) error {
	release, err := p.claim(ctx, "migrations")
	if err != nil {
		return err
	}
	defer release()
	if err := p.refuseStrangers(ctx); err != nil {
		return err
	}
	if err := migrations.Postgres.Check(ctx, p.db.DB); err != nil {
		return err
	}
	if err := migrations.Postgres.Up(ctx, p.db.DB); err != nil {
		return err
	}
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(riverpgxv5.New(p.pool), &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	if p.jobs, err = river.NewClient(p.riverDriver(), &river.Config{Logger: quiet}); err != nil {
		return err
	}
	p.batches = startBatches(p)
	return nil
}
