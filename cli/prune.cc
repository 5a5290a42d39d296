#include "lakepack/commands/prune.h"

#include "cli/table_command.h"
#include "lakepack/base/units.h"

namespace lakepack::cli {
namespace {

class PruneCommand final : public TableCommand {
 public:
  PruneCommand() : TableCommand("prune", "Drop from the Glue catalog the partitions whose data is gone") {}

 private:
  void DeclareOwn(Flags& flags) override {
    flags.Positional("TABLE", "glue://database/table", Into(options_.table, CatalogName::OfTable));
    flags.Option("--where", "CONDITION", "Only these partitions, as in \"day < '2026-01-01'\"",
                 Into(options_.where, ParsePredicate));
    flags.Option("--min-age", "TIME", "Spare those made, touched or dated since (default 7d)",
                 Into(options_.min_age, ParseDuration));
  }

  ExitCode Execute(Session& session) override {
    Prune prune(session, options_);
    const bool has_work = prune.plan().CountOf(Pruned::Fate::kEmpty) > 0;
    if (const auto code = Review(prune, PlanText(prune), has_work)) {
      std::cerr << ProblemsText(prune.plan());
      return prune.plan().CountOf(Pruned::Fate::kFailed) > 0 ? ExitCode::kPartlyDone : *code;
    }
    StopGentlyOnSignal(session);
    const PruneResult result = prune.Run();
    return Conclude(result, has_work ? SummaryText(result) : "");
  }

  PruneOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakePruneCommand() { return std::make_unique<PruneCommand>(); }

}  // namespace lakepack::cli
