#include "lakepack/commands/doctor/doctor.h"

#include <iostream>

#include "cli/session_command.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

class DoctorCommand final : public SessionCommand {
 public:
  DoctorCommand()
      : SessionCommand("doctor", "Check on scratch files that a bucket and your permissions suit lakepack",
                       {"result"}) {}

  void Declare(Flags& flags) override {
    flags.Positional("URI", "A table or a prefix that you mean to compact", Into(address_, Address::Parse));
    flags.Switch("--json", "Print one JSON document", json_);
    flags.Repeated("--accept", "HAZARD",
                   "Write the scratch files despite notifications or replication; it may be repeated",
                   [this](const std::string& text) { accepted_.merge(ParseHazards(text)); });
    flags.Switch("--single-writer", "Do without the checks of conditional writes", settings().single_writer);
    SessionCommand::Declare(flags);
  }

 private:
  Output output() const override { return json_ ? Output::kJson : Output::kText; }

  ExitCode Execute(Session& session) override {
    StopGentlyOnSignal(session);
    const Checklist list = RunDoctor(session, address_, accepted_);
    if (json_) {
      report().SetResult(list);
    } else {
      std::cout << ChecklistText(list);
    }
    return list.CountOf(Check::Status::kFailed) > 0 ? ExitCode::kFailed : ExitCode::kDone;
  }

  Address address_;
  HazardSet accepted_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDoctorCommand() { return std::make_unique<DoctorCommand>(); }

}  // namespace lakepack::cli
