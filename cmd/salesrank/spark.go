package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/spark"
)

func init() { commands = append(commands, newSparkCommand) }

type sparkFlags struct {
	build      buildFlags
	catalog    catalogFlags
	score      scoreFlags
	job        spark.Job
	cluster    spark.Cluster
	zone       string
	print      bool
	catalogOut string
	verbose    bool
}

func newSparkCommand() *cobra.Command {
	var f sparkFlags
	cmd := &cobra.Command{
		Use:     "spark COUNTS... --out DIR",
		GroupID: groupMake,
		Short:   "Rank counted units on Apache Spark, into sorted lists",
		Long: `Rank counted units on Apache Spark. COUNTS are Parquet files as count writes
them, or directories of them; they and DIR may be hdfs:// or s3a:// URLs.

DIR gets the sorted lists and how they were scored, so "salesrank build DIR"
needs no flag repeated, and makes the rankfile that rank would. DIR is replaced
whole or not at all. It keeps a score table, from which the next run goes on.

It needs spark-submit, in $SPARK_HOME/bin or on PATH, unless --print is given.`,
		Example: `  salesrank spark lake/ --catalog products.csv --out lists && salesrank build lists --out shop.rank
  salesrank spark hdfs:///lake/units --out hdfs:///ranks/lists --master spark://master:7077
  salesrank spark lake/ --out lists --print > job.py && spark-submit job.py --at 2026-12-25T21:00:00Z`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.build.register(cmd)
	f.catalog.register(flags)
	f.score.register(flags)
	flags.StringVar(&f.job.State, "state", "", "keep the score table in this `directory` (default: inside --out)")
	flags.StringSliceVar(&f.job.Exclude, "exclude", nil, "leave out these `products`, such as POST,DOT")
	flags.StringVar(&f.zone, "tz", "UTC", "read hours that have no offset in this `zone`")
	flags.IntVar(&f.job.Partitions, "partitions", 0, "how many tasks share each step (default: one for each 32 MB of input, and for each core)")
	flags.StringVar(&f.cluster.Master, "master", "", "the Spark master's `URL` (default: Spark's own setting, or this machine)")
	flags.StringArrayVar(&f.cluster.Settings, "conf", nil, "a Spark setting, `KEY=VALUE` (repeatable)")
	flags.BoolVar(&f.verbose, "verbose", false, "show Spark's log")
	flags.BoolVar(&f.print, "print", false, "print the job, for a scheduler to submit, and do not run it")
	flags.StringVar(&f.catalogOut, "catalog-out", "", "with --print, the `file` for the job's copy of the catalogue (default: DIR.catalog.parquet)")
	flags.Int64("buyer-cap", 0, "no effect, as with rank: counted units are already capped")
	cmd.Flag("out").Usage = "the directory of sorted lists to write (required)"
	cmd.Flag("buyer-cap").Hidden = true
	cmd.Flag("previous").Hidden = true
	return cmd
}

func (f *sparkFlags) run(cmd *cobra.Command, counts []string) (err error) {
	job := &f.job
	job.Counts, job.Out, job.AsOf = counts, f.build.out, f.build.at.Time
	job.Categories, job.Columns = f.build.categories, f.build.columns
	job.Name, job.Titles, job.OmitSales = f.build.name, f.build.titles, f.build.omitSales
	if job.Rules, err = f.score.rules(); err != nil {
		return err
	}
	if job.Zone, err = parseZone(f.zone); err != nil {
		return err
	}
	if err := f.catalog.checkCatalog(); err != nil {
		return err
	}
	if err := job.Check(); err != nil {
		return usagef("%w", err)
	}
	if f.build.previous != "" {
		return usagef("sorted lists have no previous ranks; give --previous to salesrank build")
	}
	if f.print {
		return f.printJob(cmd)
	}
	if err := job.Ready(); err != nil { // before the catalogue, which may take a minute
		return err
	}
	if job.Catalog, err = f.catalog.loadCatalog(cmd.Context(), job.Titles); err != nil {
		return err
	}
	f.cluster.Report = func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), printable(line)) }
	if f.verbose {
		f.cluster.Log = cmd.ErrOrStderr()
	}
	return job.Run(cmd.Context(), f.cluster)
}

func (f *sparkFlags) printJob(cmd *cobra.Command) (err error) {
	if f.cluster.Master != "" || len(f.cluster.Settings) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "The job does not hold --master and --conf; give them to spark-submit.")
	}
	if len(f.catalog.catalog) > 0 {
		if f.catalogOut == "" && !spark.IsURL(f.job.Out) {
			f.catalogOut = filepath.Clean(f.job.Out) + ".catalog.parquet"
		}
		if f.catalogOut == "" || spark.IsURL(f.catalogOut) {
			return usagef("the job needs its own copy of the catalogue; name a local file for it with --catalog-out")
		}
		if err := checkNotInput(f.catalogOut, f.catalog.catalog); err != nil {
			return err
		}
	}
	if f.job.Catalog, err = f.catalog.loadCatalog(cmd.Context(), f.job.Titles); err != nil {
		return err
	}
	script, err := f.job.Script(f.catalogOut)
	if err != nil {
		return err
	}
	if f.job.Catalog != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "The job reads its catalogue from %s; if that moves, give the job --catalog URL.\n", printable(f.catalogOut))
	}
	_, err = cmd.OutOrStdout().Write(script)
	return err
}
