#pragma once

#include "cli/flags.h"
#include "lakepack/report/json.h"
#include "lakepack/runtime/session.h"

namespace lakepack::cli {

/// What all commands share: the flags for resources and S3, and how a run ends.
class SessionCommand : public Command {
 public:
  void Declare(Flags& flags) override;
  ExitCode Run() final;

 protected:
  enum class Output : uint8_t {
    kText,
    kJson,  ///< One document, which holds the count of requests and any error too.
    kData,  ///< For another program, so the count of requests goes to stderr.
    kNothing,
  };

  /// `json_fields` are null in the document of a run that ends before it has them.
  SessionCommand(std::string_view name, std::string summary,
                 std::initializer_list<std::string_view> json_fields);

  std::string name() const final { return name_; }
  std::string summary() const final { return summary_; }
  virtual ExitCode Execute(Session& session) = 0;
  virtual Output output() const = 0;

  /// From here on, the first SIGINT or SIGTERM only asks the run to stop.
  static void StopGentlyOnSignal(Session& session);

  SessionSettings& settings() { return settings_; }
  JsonReport& report() { return report_; }

 private:
  const std::string name_;
  const std::string summary_;
  SessionSettings settings_;
  bool trace_ = false;
  JsonReport report_;
};

std::unique_ptr<Command> MakeAuditCommand();
std::unique_ptr<Command> MakeCompactCommand();
std::unique_ptr<Command> MakeDoctorCommand();
std::unique_ptr<Command> MakePruneCommand();
std::unique_ptr<Command> MakeRecoverCommand();
std::unique_ptr<Command> MakeRepartitionCommand();
std::unique_ptr<Command> MakeScanCommand();
std::unique_ptr<Command> MakeUndoCommand();
std::unique_ptr<Command> MakeWriteCommand();

}  // namespace lakepack::cli
