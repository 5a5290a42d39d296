#include "lakepack/commands/undo.h"

#include "cli/safety_flags.h"
#include "cli/table_command.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

class UndoCommand final : public TableCommand {
 public:
  UndoCommand() : TableCommand("undo", "Bring back the originals of a run made with --keep-originals") {}

 private:
  void DeclareOwn(Flags& flags) override {
    flags.Positional("URI", "The table or partition that the run changed", Into(table_, Address::Parse));
    flags.Positional("RUN_ID", "The id that the run printed", Into(run_id_));
    DeclareSafetyFlags(flags, options_.accept, options_.assume_plain);
  }

  ExitCode Execute(Session& session) override {
    Undo undo(session, table_, run_id_, options_);
    const bool has_work = undo.plan().partitions > 0;
    if (const auto code = Review(undo.plan(), PlanText(undo.plan(), run_id_), has_work)) return *code;
    if (is_plan_read()) undo.AcceptHazards();
    StopGentlyOnSignal(session);
    const RunResult result = undo.Run();
    return Conclude(result, has_work ? UndoSummaryText(result) : "");
  }

  Address table_;
  std::string run_id_;
  UndoOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeUndoCommand() { return std::make_unique<UndoCommand>(); }

}  // namespace lakepack::cli
