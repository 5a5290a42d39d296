#include "lakepack/commands/compact/compact.h"

#include "cli/arrangement_flags.h"
#include "cli/file_flags.h"
#include "cli/progress_bar.h"
#include "cli/safety_flags.h"
#include "cli/table_command.h"
#include "cli/text_flags.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

class CompactCommand final : public TableCommand {
 public:
  CompactCommand()
      : TableCommand("compact", "Rewrite small files as right-sized ones: stage, verify, swap, delete last") {
  }

 private:
  void DeclareOwn(Flags& flags) override {
    flags.Positional("URI",
                     "A table, a partition or a prefix of many tables: a folder, s3://bucket/prefix or "
                     "glue://database/table",
                     Into(options_.table, Address::Parse));

    flags.Group("What to take");
    flags.Option("--where", "CONDITION",
                 "Only these partitions, as in \"day >= '2026-08-01' AND hour IN (1, 2)\"",
                 Into(options_.filter.where, ParsePredicate));
    DeclareExcludeFlag(flags, options_.filter.exclude);
    flags.Option("--shard", "I/N", "Only the Ith of N shares of the partitions, counting from 0",
                 Into(options_.filter.shard, Shard::Parse));
    flags.Option("--small-size", "SIZE", "Merge files under this size (default: 75% of the target)",
                 Into(options_.files.sizes.small_size, ParseSize));
    flags.Option("--min-files", "N", "Act on a partition with at least this many (default 5)",
                 Into(options_.files.sizes.min_files, ParseCount));
    flags.Option("--min-age", "TIME", "Leave younger files alone (default 15m)",
                 Into(options_.files.sizes.min_age, ParseDuration));
    flags.Option("--max-bytes", "SIZE", "Merge at most this much, the most fragmented first",
                 Into(options_.max_bytes, ParseSize));
    flags.Option("--max-time", "TIME", "After this long, commit what is merged and stop",
                 Into(options_.max_time, ParseDuration));

    flags.Group("What to write");
    DeclareFileFlags(flags, options_.files);
    flags.Option("--output", "URI", "Write a compacted copy there, and leave the source alone",
                 Into(options_.output, Uri::Parse));
    flags.Option(
        "--keep-originals", "TIME",
        "Archive the inputs for this long, for 'lakepack undo' (default: 7d with --key or --to, else 0s)",
        Into(options_.keep_originals, ParseDuration));
    flags.Option("--to", "parquet",
                 "Convert all JSON and CSV, of any size (default: join each in its own format)",
                 Into(options_.to, OneOf(kOutputFormatNames)));
    flags.Switch("--unify-schemas", "Merge Parquet files whose schemas differ, where that loses nothing",
                 options_.unify_schemas);
    flags.Switch("--flatten", "Lift files out of folders that are nested in a partition", options_.flatten);
    DeclareArrangementFlags(flags, options_.arrangement, options_.keys_stay_in_partition);
    DeclareTextFlags(flags, options_.text);
    flags.Switch("--split-records", "Give JSON records that share a line, as in }{, a line each",
                 options_.split_records);

    DeclareSafetyFlags(flags, options_.accept, options_.filter.assume_plain);

    flags.Group("Glue");
    flags.Option("--swap", "HOW",
                 "direct (default), or catalog: send readers to an image meanwhile, in three runs",
                 Into(options_.swap, ParseSwapStyle));
    flags.Option("--grace", "TIME", "For --swap catalog: how long a query may take, at most (default 1h)",
                 Into(options_.grace, ParseDuration));
    flags.Option("--register", "TABLE", "With --to parquet: enter the result as glue://database/table",
                 Into(options_.register_as, CatalogName::OfTable));
  }

  ExitCode Execute(Session& session) override {
    Compaction compaction(session, options_);
    if (is_plan_read()) compaction.CountDroppedRows();
    const PartitionPlan total = compaction.plan().Total();
    if (const auto code = Review(compaction, PlanText(compaction), compaction.has_work())) return *code;
    if (is_plan_read()) compaction.AcceptHazards();
    StopGentlyOnSignal(session);
    const Duration before = session.elapsed();
    const RunResult result = [&] {
      ProgressBar progress(FileTotals(total.merged) += total.copied);
      return compaction.Run(progress);
    }();
    return Conclude(result, compaction.has_work() ? SummaryText(compaction, result, session.runtime().run_id,
                                                                session.elapsed() - before)
                                                  : "");
  }

  CompactOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeCompactCommand() { return std::make_unique<CompactCommand>(); }

}  // namespace lakepack::cli
