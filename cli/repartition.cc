#include "lakepack/commands/repartition/repartition.h"

#include "cli/arrangement_flags.h"
#include "cli/file_flags.h"
#include "cli/progress_bar.h"
#include "cli/table_command.h"
#include "cli/text_flags.h"
#include "lakepack/base/names.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

class RepartitionCommand final : public TableCommand {
 public:
  RepartitionCommand()
      : TableCommand("repartition", "Build a table again, elsewhere, at another partition grain") {}

 private:
  void DeclareOwn(Flags& flags) override {
    flags.Positional("SRC", "The table, which is only read", Into(options_.source, Address::Parse));
    flags.Positional("DST", "An empty place, or where an earlier run of this wrote",
                     Into(options_.destination, Uri::Parse));
    flags.Group("What to write");
    flags.Option(
        "--partition-by", "SPEC",
        "Columns, path keys and year, month, day or hour of one, as in 'country,event_date=day(event_ts)'; "
        "or auto, for the audit's advice; or none",
        Into(options_.partition_by));
    DeclareSortFlag(flags, options_.sort_by);
    DeclareFileFlags(flags, options_.files,
                     {.row_group_size = "128MB, or if sorted half a source partition"});
    flags.Option("--step-size", "SIZE", "Publish after about this much of the source (default 8GiB)",
                 Into(options_.step_size, ParseSize));
    flags.Option("--register", "TABLE", "Enter the result as glue://database/table",
                 Into(options_.register_as, CatalogName::OfTable));
    DeclareTextFlags(flags, options_.text);
  }

  ExitCode Execute(Session& session) override {
    Repartition repartition(session, options_);
    const FileTotals work = repartition.plan().read;
    if (const auto code = Review(repartition, PlanText(repartition), work.files > 0 || options_.register_as))
      return *code;
    StopGentlyOnSignal(session);
    const Duration before = session.elapsed();
    const RunResult result = [&] {
      ProgressBar progress(work);
      return repartition.Run(progress);
    }();
    return Conclude(result, SummaryText(repartition, result, session.elapsed() - before));
  }

  RepartitionOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeRepartitionCommand() { return std::make_unique<RepartitionCommand>(); }

}  // namespace lakepack::cli
