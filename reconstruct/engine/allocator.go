package engine

/*
#include <stddef.h>

#ifdef __linux__
// DuckDB's jemalloc would give freed pages back within a second, and each query of a dashboard
// would spend a tenth of its time on faulting them in again. This is jemalloc's own default.
const char *duckdb_je_malloc_conf_2_conf_harder = "dirty_decay_ms:10000";

int duckdb_je_mallctl(const char *, void *, size_t *, void *, size_t) __attribute__((weak));

static void purge(void) {
	if (duckdb_je_mallctl) {
		duckdb_je_mallctl("arena.4096.purge", NULL, NULL, NULL, 0); // 4096 stands for all arenas
	}
}
#else
static void purge(void) {}
#endif
*/
import "C"

import "time"

// giveBackMemory returns what DuckDB has freed to the system now, rather than within ten seconds.
// It does so twice, since the first can miss the memory of a query that has only just ended.
func giveBackMemory() {
	C.purge()
	time.AfterFunc(100*time.Millisecond, func() { C.purge() })
}

// longQuery is when a query may have freed more than the memory limit has room for, and page faults no longer count.
const longQuery = 400 * time.Millisecond

// giveBackWhileLong returns freed memory again and again once a query has proved long, and at its end.
func giveBackWhileLong() (end func()) {
	ended := make(chan struct{})
	timer := time.AfterFunc(longQuery, func() {
		for {
			C.purge()
			select {
			case <-ended:
				giveBackMemory()
				return
			case <-time.After(longQuery):
			}
		}
	})
	return func() {
		timer.Stop()
		close(ended)
	}
}
