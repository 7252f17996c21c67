package events

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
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
	connectPatience   = 5 * time.Second
	// queryPatience ends a request to a database that has gone silent.
	queryPatience = 30 * time.Second
	oldestServer  = 15
	// applicationPrefix and a node's id name its connections, so that another node can end them.
	applicationPrefix = "remote-task "
)

// sessionSettings hold on every connection. Our queries are written for their indexes, and a plan that was cached
// while a table was empty must not go on scanning it.
var sessionSettings = map[string]string{
	"enable_seqscan": "off", "jit": "off", "default_transaction_isolation": "read committed",
	"idle_in_transaction_session_timeout": "10s", "standard_conforming_strings": "on", "client_encoding": "UTF8",
}

// postgres is the store that nodes share.
type postgres struct {
	url    string
	id     string
	config *pgxpool.Config
	pool   *pgxpool.Pool
	db     *sqlx.DB // over pool

	// batches and jobs are nil when it is open for reading only.
	batches *batches
	jobs    *river.Client[pgx.Tx]
	node    atomic.Pointer[Node]
	claims  claims

	// pinned is a snapshot's connection, which then takes every query.
	pinned  *sqlx.Conn
	pinning sync.Mutex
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

func (p *postgres) read(dest any, query string, args []any, into func(querier, []any) error) error {
	bound := boundQuery{ctx: context.Background(), db: p.db}
	bound.sql, args = translate(query, args)
	if p.pinned != nil {
		p.pinning.Lock()
		defer p.pinning.Unlock()
		bound.db = p.pinned
	} else {
		var cancel context.CancelFunc
		bound.ctx, cancel = context.WithTimeout(bound.ctx, queryPatience)
		defer cancel()
	}
	err := into(bound, args)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return p.explain(err)
	}
	unescapeAll(dest)
	return err
}

// boundQuery is a querier. pgx prepares and caches statements by itself.
type boundQuery struct {
	ctx context.Context
	db  sqlx.QueryerContext
	sql string
}

func (q boundQuery) Select(dest any, args ...any) error {
	return sqlx.SelectContext(q.ctx, q.db, dest, q.sql, args...)
}

func (q boundQuery) Get(dest any, args ...any) error {
	return sqlx.GetContext(q.ctx, q.db, dest, q.sql, args...)
}

func (q boundQuery) Query(args ...any) (*sql.Rows, error) {
	return q.db.QueryContext(q.ctx, q.sql, args...) //nolint:sqlclosecheck // the caller's to close
}

// passingFaults are the classes of SQLSTATE that say nothing against the request: a lost connection, a standby,
// a login, a deadlock, a full disk, a lock, a shutdown and an I/O error.
var passingFaults = []string{"08", "25", "28", "3D", "40", "53", "55", "57", "58"}

// explain makes an ErrUnwritable of an error that may pass. Anyone may ask for the health, so the address stays out.
func (p *postgres) explain(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if !slices.Contains(passingFaults, refusal.Code[:2]) {
			return err
		}
		if refusal.SeverityUnlocalized == "ERROR" {
			return fmt.Errorf("%w: PostgreSQL: %s", ErrUnwritable, refusal.Message)
		}
	}
	p.pool.Reset() // the other connections are likely to have gone the same way
	return &unreachable{err}
}

type unreachable struct{ cause error }

func (u *unreachable) Error() string {
	if errors.Is(u.cause, context.DeadlineExceeded) {
		return ErrUnwritable.Error() + ": PostgreSQL did not answer in time"
	}
	return ErrUnwritable.Error() + ": PostgreSQL can't be reached"
}

func (u *unreachable) Unwrap() []error { return []error{ErrUnwritable, u.cause} }

func (p *postgres) healthy() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectPatience)
	defer cancel()
	if err := p.pool.Ping(ctx); err != nil {
		return p.explain(err)
	}
	if n := p.node.Load(); n != nil && !n.alive() {
		return errLapsed
	}
	return nil
}

// scrub frees the erased rows for reuse. Only VACUUM FULL would overwrite them, and that would stop every node.
func (p *postgres) scrub() error {
	if p.node.Load() == nil { // its commits have told no node, and they have files to remove
		if err := p.notify(context.Background(), Notice{Erased: true}); err != nil {
			return p.explain(err)
		}
	}
	_, err := p.pool.Exec(context.Background(), `VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) events, sessions, memory, memory_text, transcript_text, vectors`)
	return p.explain(err)
}

func (p *postgres) close() error {
	if p.pool == nil {
		return nil
	}
	if n := p.node.Swap(nil); n != nil {
		n.leave()
	}
	p.claims.close()
	var err error
	if p.pinned != nil {
		err = p.pinned.Close()
	}
	err = errors.Join(err, p.db.Close())
	p.pool.Close()
	return err
}
