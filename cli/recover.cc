#include "lakepack/commands/recover.h"

#include "cli/table_command.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

class RecoverCommand final : public TableCommand {
 public:
  RecoverCommand()
      : TableCommand("recover", "Settle interrupted work, and publish what a dead writer had accepted") {}

 private:
  bool has_plan() const override { return false; }

  void DeclareOwn(Flags& flags) override {
    flags.Positional("URI", "A table, a partition or a prefix of many tables",
                     Into(options_.table, Address::Parse));
    flags.Switch("--force", "Do not wait up to a minute for a dead run's lease to lapse", options_.force);
    flags.Switch("--abandon", "Close a swap that is in conflict, leaving its files as they are",
                 options_.abandon);
  }

  ExitCode Execute(Session& session) override {
    StopGentlyOnSignal(session);
    const RunResult result = Recover(session, options_);
    return Conclude(result, RecoverSummaryText(result));
  }

  RecoverOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeRecoverCommand() { return std::make_unique<RecoverCommand>(); }

}  // namespace lakepack::cli
