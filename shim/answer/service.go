// Package answer runs shim's own statements for a client: it reads the
// session's settings and rights from the client's connection to the source,
// resolves instants, picks the read path, and writes the result.
package answer

import (
	"crypto/rand"
	"time"

	"go.uber.org/zap"

	"shim/reconstruct"
	"shim/reconstruct/engine"
	"shim/repair"
	"shim/shim/audit"
	"shim/shim/metrics"
	"shim/shim/wire"
)

// Options configure a Service.
type Options struct {
	History *reconstruct.History
	Engine  *engine.Engine
	Repair  repair.Config
	// QueryTimeout bounds a query that DuckDB computes, unless it is 0.
	QueryTimeout time.Duration
	Log          *zap.Logger
	Metrics      *metrics.Metrics
	// Audit may be nil.
	Audit *audit.Log
}

// Service holds what all sessions share. It is safe for concurrent use.
type Service struct {
	history      *reconstruct.History
	engine       *engine.Engine
	repairs      *repair.Service
	log          *zap.Logger
	metrics      *metrics.Metrics
	audit        *audit.Log
	queue        *queue
	queryTimeout time.Duration
	zones        zones
	plans        *plans
	// absent is a name that no table has and that no grant names.
	absent string
}

// New returns a service that answers from options.History.
func New(options Options) *Service {
	return &Service{
		history: options.History, engine: options.Engine, log: options.Log, absent: "shim_" + rand.Text(),
		metrics: options.Metrics, audit: options.Audit, queue: newQueue(options.Metrics.Queued), queryTimeout: options.QueryTimeout,
		repairs: repair.New(options.Repair, options.History, options.Log), plans: newPlans(),
	}
}

// NewHandler returns the handler of one session.
func (s *Service) NewHandler(session *wire.Session) wire.Handler {
	return &handler{Service: s, session: session, database: session.Database}
}
