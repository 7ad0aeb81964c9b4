// Bench times dsfs beside whichever rivals are installed, and checks every answer.
//
//	go run ./bench                          # all but the opt-in workloads
//	go run ./bench --size 64MiB 'wc-*'      # some of them, on a small corpus
//	go run ./bench --list
//
// Inputs are made once and kept in a data folder (corpus.go, inputs.go). They
// are served on loopback by a server that counts bytes (origin.go). A workload
// (workloads.go) has entrants, dsfs first, and each run of an entrant is a
// trial on an empty cache (trial.go). Entrants take turns, so that a noisy
// machine slows them alike, and each figure is the median of the trials. The
// result is a Markdown table, and with --out also JSON and a chart (report.go, chart.go).
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
)

type options struct {
	size             uint64
	from, data, out  string
	dsfs, ratarmount string
	python           string
	runs             int
	list, prepare    bool
	patterns         []string
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, parseFlags())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() options {
	o := options{size: 1 << 30}
	cache, _ := os.UserCacheDir() // without one, the default is below the working folder
	ratarmount, _ := exec.LookPath("ratarmount")
	python, _ := exec.LookPath("python3")
	flag.Func("size", "decoded `size` of the main shard (default 1GiB)", func(text string) (err error) {
		o.size, err = humanize.ParseBytes(text)
		if err == nil && o.size < 1<<20 {
			return errors.New("the least is 1MiB")
		}
		return err
	})
	flag.StringVar(&o.from, "from", "", "take the corpus from the start of this `file` of JSON Lines with a field \"text\", instead of from Go's source")
	flag.StringVar(&o.data, "data", filepath.Join(cache, "dsfs-bench"), "`folder` that keeps inputs between runs, and holds the trials' caches")
	flag.StringVar(&o.out, "out", "", "`folder` to write results.md, results.json and results.svg to")
	flag.StringVar(&o.dsfs, "dsfs", "", "dsfs `program` to time (default: a build of this checkout)")
	flag.StringVar(&o.ratarmount, "ratarmount", ratarmount, "ratarmount `program`; empty leaves it out")
	flag.StringVar(&o.python, "python", python, "Python `program` that has DuckDB and polars; those that it lacks are left out")
	flag.IntVar(&o.runs, "runs", 3, "trials for each figure")
	flag.BoolVar(&o.list, "list", false, "list the workloads")
	flag.BoolVar(&o.prepare, "prepare", false, "only make the inputs")
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), "usage: go run ./bench [flags] [WORKLOAD or 'GLOB'...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	o.patterns = flag.Args()
	return o
}

// bench is what all trials share.
type bench struct {
	inputs           *inputs
	origin           *origin
	scratch          string
	dsfs, ratarmount mounter
	python           string
	answers          map[string]string // what commands print for the plain files
	digests          map[string]digest // likewise, for answers too long to keep
}

func run(ctx context.Context, o options) error {
	if o.list {
		for _, w := range workloads {
			fmt.Printf("%-18s %s\n", w.name, w.about)
		}
		return nil
	}
	chosen, err := choose(o.patterns)
	if err != nil {
		return err
	}
	if o.runs < 1 {
		return errors.New("--runs must be at least 1")
	}
	in, err := newInputs(o.data, o.from, int64(o.size))
	if err != nil {
		return err
	}
	for _, w := range chosen {
		if err := in.ensure(ctx, w.input); err != nil {
			return err
		}
	}
	if o.prepare {
		return nil
	}

	b := &bench{inputs: in, python: o.python, answers: map[string]string{}, digests: map[string]digest{}}
	if b.scratch, err = os.MkdirTemp(filepath.Dir(in.dir), "trials-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.origin, err = newOrigin(in.dir); err != nil {
		return err
	}
	defer b.origin.close()
	if o.dsfs == "" {
		o.dsfs = filepath.Join(b.scratch, "dsfs")
		if _, err := output(command(ctx, "env", "CGO_ENABLED=0", "go", "build", "-o", o.dsfs, "dsfs/cmd/dsfs")); err != nil {
			return err
		}
	}
	b.dsfs = mounter{dsfsName, o.dsfs}
	b.ratarmount = mounter{"ratarmount", o.ratarmount}
	return b.measure(ctx, chosen, o)
}

// measure goes on past a failure, and saves as it goes, because a whole run is long.
func (b *bench) measure(ctx context.Context, chosen []workload, o options) error {
	r := report{Machine: machine(), Corpus: b.inputs.String(), Runs: o.runs}
	var failed []string
	for _, w := range chosen {
		rows := b.race(ctx, w, o.runs)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		for _, row := range rows {
			if row.Failure != "" && strings.HasPrefix(row.Entrant, dsfsName) {
				failed = append(failed, w.name)
			}
		}
		r.Workloads = append(r.Workloads, outcome{w.name, w.about, rows})
		if o.out != "" {
			if err := r.save(o.out); err != nil {
				return err
			}
		}
	}
	fmt.Print(r.markdown())
	if len(failed) > 0 {
		return fmt.Errorf("dsfs failed in %s", strings.Join(failed, ", "))
	}
	return nil
}

// race runs a workload's entrants in turn. One that fails drops out.
func (b *bench) race(ctx context.Context, w workload, runs int) []row {
	entrants := w.entrants(b, w.input)
	rows := make([]row, len(entrants))
	trials := make([][]figures, len(entrants))
	for range runs {
		for i, e := range entrants {
			if rows[i].Failure != "" || ctx.Err() != nil {
				continue
			}
			got, err := b.try(ctx, e, w.input)
			if err != nil {
				log.Printf("%s, %s: %v", w.name, e.name, err)
				rows[i] = row{Entrant: e.name, Failure: err.Error()}
				continue
			}
			log.Printf("%s, %s: %s", w.name, e.name, formatSeconds(got.Seconds))
			trials[i] = append(trials[i], got)
			rows[i] = row{Entrant: e.name, figures: medians(trials[i])}
		}
	}
	return rows
}
