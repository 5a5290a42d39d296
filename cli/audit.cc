#include <charconv>
#include <fstream>
#include <iostream>

#include "cli/progress_bar.h"
#include "cli/safety_flags.h"
#include "cli/session_command.h"
#include "lakepack/report/audit/audit_report.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

enum class Format : uint8_t { kText, kJson, kPrometheus };
constexpr auto kFormatNames = NameEnum<Format>("text", "json", "prometheus");

double ParseNumber(const std::string& text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (error != std::errc() || *end != '\0' || !(number >= 0 && number < 1e9))
    throw Error(ErrorKind::kUsage, "'" + text + "' is not a number from zero up");
  return number;
}

class AuditCommand final : public SessionCommand {
 public:
  AuditCommand()
      : SessionCommand("audit",
                       "Find what is fragmented, what it costs, who does it and what to do; it only reads",
                       {"tables"}) {}

  void Declare(Flags& flags) override {
    AuditPolicy& policy = options_.policy;
    flags.OptionalPositional("URI",
                             "A bucket, a prefix, a table or a folder, or glue://database[/table]. It may be "
                             "left out with --listing or --inventory.",
                             Into(options_.root, Address::Parse));
    flags.Switch("--check", "Exit 4 if a partition is over the alarm, or rows are doubled or at risk",
                 options_.check);
    flags.Option("--html", "FILE", "Also write one self-contained page", Into(html_));
    flags.Option("--format", "FORMAT", "text (default), json or prometheus",
                 Into(format_, OneOf(kFormatNames)));
    flags.Switch("--json", "The same as --format json", json_);

    flags.Group("What counts as fragmented");
    flags.Option("--alarm-files", "N", "A partition with more small files needs compaction (default 100)",
                 Into(policy.alarm_files, ParseCountFromZero));
    flags.Option("--target-size", "SIZE", "The size that files should have (default 256MiB)",
                 Into(policy.sizes.target_size, ParseSize));
    flags.Option("--small-size", "SIZE", "Files under this are small (default: 75% of the target)",
                 Into(policy.sizes.small_size, ParseSize));
    flags.Option("--query-grain", "GRAIN",
                 "How finely queries filter: hour, day (default), month, year or none",
                 Into(policy.query_grain, ParseQueryGrain));

    flags.Group("Cost");
    flags.Option("--scans-per-month", "N", "Full scans of each table, for a monthly figure",
                 Into(policy.scans_per_month, ParseNumber));
    flags.Option("--access-logs", "URI",
                 "S3 server access logs, for real requests, 503s and a monthly figure",
                 Into(options_.access_logs));
    flags.Option("--gets-per-file", "N", "GETs that your engine makes for a file (default 1; often 2 or 3)",
                 Into(policy.gets_per_file, ParseNumber));
    flags.Option("--prices", "FILE",
                 R"(Dollars for 1,000 requests, as in {"get": 0.0004, "list": 0.005, "put": 0.005})",
                 Into(prices_));

    flags.Group("What to read");
    DeclareExcludeFlag(flags, options_.exclude);
    flags.Option("--listing", "FILE", "The saved output of 'aws s3 ls --recursive', or - for stdin",
                 Into(options_.listing));
    flags.Option("--inventory", "MANIFEST", "The manifest.json of an S3 Inventory", Into(options_.inventory));
    flags.Option("--sample", "N", "Read this many Parquet footers of each table",
                 Into(options_.sample, ParseCountFromZero));
    SessionCommand::Declare(flags);
  }

 private:
  Output output() const override {
    if (json_ || format_ == Format::kJson) return Output::kJson;
    return format_ == Format::kPrometheus ? Output::kData : Output::kText;
  }

  ExitCode Execute(Session& session) override {
    Require(!json_ || format_.value_or(Format::kJson) == Format::kJson,
            "give --json or another --format, not both");
    if (!prices_.empty()) options_.policy.prices = ReadPrices(session, prices_);
    Audit audit = [&] {
      ProgressBar progress(std::nullopt);
      return RunAudit(session, options_, progress);
    }();
    for (const std::string& warning : audit.warnings) std::cerr << ErrorText("warning: " + warning);
    if (output() == Output::kText) std::cout << AuditText(audit);
    if (output() == Output::kData) std::cout << AuditMetrics(audit);
    if (!html_.empty()) {
      const std::string page = AuditHtml(audit);
      if (!(std::ofstream(html_) << page << std::flush)) ThrowErrno("write", html_);
    }
    const bool alarm = options_.check && audit.alarms + audit.endangered > 0;
    report().SetAudit(std::move(audit));
    return alarm ? ExitCode::kAlarm : ExitCode::kDone;
  }

  AuditOptions options_;
  std::string prices_;
  std::string html_;
  std::optional<Format> format_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeAuditCommand() { return std::make_unique<AuditCommand>(); }

}  // namespace lakepack::cli
