package answer

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"
	"go.uber.org/zap"

	"shim/reconstruct/schema/sqlerr"
	"shim/shim/wire"
	"shim/sqlrewrite/syntax"
)

// procedure runs a CALL. It writes any result sets with send, and the closing OK is added for it.
type procedure func(r *request, ctx context.Context, args []argument) error

func findProcedure(name string) procedure {
	switch name {
	case "sync":
		return (*request).sync
	case "compact":
		return (*request).compact
	case "create_tag":
		return (*request).createTag
	case "drop_tag":
		return (*request).dropTag
	case "verify":
		return (*request).verify
	}
	return findRepairProcedure(name)
}

func (r *request) call(ctx context.Context) error {
	run := findProcedure(r.syntax.Procedure)
	if run == nil {
		return sqlerr.New(mysql.ER_SP_DOES_NOT_EXIST, "PROCEDURE %s.%s does not exist", syntax.StateDB, r.syntax.Procedure)
	}
	if err := r.refuseLocal(r.syntax.Procedure); err != nil && r.syntax.Procedure != "sync" {
		return err
	}
	exprs := make([]*syntax.Expr, len(r.syntax.Args))
	for i := range exprs {
		exprs[i] = &r.syntax.Args[i]
	}
	args, err := r.evaluate(ctx, exprs)
	if err != nil {
		return err
	}
	err = r.audited(ctx, run, args)
	if findRepairProcedure(r.syntax.Procedure) != nil {
		r.unhidden = nil // a repair can fire a trigger, which can create a temporary table
	}
	if err != nil {
		return err
	}
	// A client that cannot read several results gets the result set alone.
	if r.sent && !r.reply.MultiResults() {
		return nil
	}
	return r.reply.OK(wire.Outcome{})
}

func (r *request) wantNoArguments(args []argument) error {
	if len(args) == 0 {
		return nil
	}
	return r.wrongArguments("0", args)
}

func (r *request) wrongArguments(expected string, args []argument) error {
	return sqlerr.New(mysql.ER_SP_WRONG_NO_OF_ARGS, "Incorrect number of arguments for PROCEDURE %s.%s; expected %s, got %d",
		syntax.StateDB, r.syntax.Procedure, expected, len(args))
}

func (r *request) wantAdministrator(ctx context.Context) error {
	allowed, err := r.isAdministrator(ctx)
	if err == nil && !allowed {
		return mysql.NewDefaultError(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, "RELOAD or SUPER")
	}
	return err
}

func (r *request) sync(ctx context.Context, args []argument) error {
	if err := r.wantNoArguments(args); err != nil {
		return err
	}
	return r.history.Sync(ctx)
}

func (r *request) compact(ctx context.Context, args []argument) error {
	if err := r.wantNoArguments(args); err != nil {
		return err
	}
	if err := r.wantAdministrator(ctx); err != nil {
		return err
	}
	r.log.Info("compacting on request", zap.String("account", r.settings.account))
	return r.history.Compact(ctx)
}
