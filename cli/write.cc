#include <unistd.h>

#include <iostream>

#include "cli/arrangement_flags.h"
#include "cli/file_flags.h"
#include "cli/safety_flags.h"
#include "cli/table_command.h"
#include "cli/text_flags.h"
#include "lakepack/commands/write/write_inputs.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

class WriteCommand final : public TableCommand, private Observer {
 public:
  WriteCommand() : TableCommand("write", "Take a stream of records, and write right-sized files") {}

 private:
  bool has_plan() const override { return false; }

  void DeclareOwn(Flags& flags) override {
    WriteSettings& settings = options_.settings;
    flags.Positional("URI", "The table's folder, which need not exist yet, or glue://database/table",
                     Into(options_.table, Address::Parse));
    flags.Positionals("FILE", "JSON lines, CSV or Arrow (default: standard input)", inputs_);
    flags.Group("What to read");
    flags.Option("--format", "FORMAT", "json (or jsonl), csv or arrow (default: told from the input)",
                 Into(options_.format, ParseInputFormat));
    flags.Option("--rejects", "FILE", "Append bad records here and go on (default: stop at the first)",
                 Into(options_.rejects));
    flags.Option("--batch-id", "ID",
                 "Take the input whole or not at all, and only once under this id (default: for files, their "
                 "names and bytes)",
                 [&](const std::string& id) {
                   Require(!id.empty(), "it is empty");
                   settings.batch_id = id;
                 });
    flags.Switch("--acknowledge", "Print to stderr how many records are safe, each time that grows",
                 acknowledges_);
    flags.Group("What to write");
    flags.Option("--partition-by", "SPEC",
                 "Columns, and year, month, day or hour of one, as in 'event_date=day(event_ts)'",
                 Into(options_.partition_by, ParsePartitionSpec));
    flags.Option("--max-delay", "TIME", "Publish a record after this long at most (default 15m)",
                 Into(options_.max_delay, ParseDuration));
    flags.Switch("--top-up", "Merge new rows into the partition's small file", settings.top_up);
    flags.Option("--small-size", "SIZE", "Top up files under this size (default: 75% of the target)",
                 Into(settings.files.sizes.small_size, ParseSize));
    DeclareFileFlags(flags, settings.files, {.compression = "zstd, or the topped-up file's"});
    DeclareArrangementFlags(flags, settings.arrangement, options_.keys_stay_in_partition);
    flags.Option("--keep-originals", "TIME",
                 "Archive the files that an upsert replaces for this long (default 7d)",
                 Into(options_.keep_originals, ParseDuration));
    DeclareTextFlags(flags, options_.text);
    DeclareSafetyFlags(flags, options_.accept, options_.assume_plain);
  }

  ExitCode Execute(Session& session) override {
    Require(!inputs_.empty() || ::isatty(STDIN_FILENO) == 0, "name the files to write, or pipe records in");
    if (inputs_.empty()) inputs_ = {"-"};
    if (options_.settings.batch_id.empty()) options_.settings.batch_id = BatchIdOfFiles(session, inputs_);
    StopGentlyOnSignal(session);
    TableWriter writer(session, options_);
    WriteInputs inputs(session, writer, *this);
    std::optional<Error> failure;
    try {
      inputs.Read(inputs_);
    } catch (const std::exception& error) {
      failure = AsError(error);
    }
    const WriteResult result = inputs.Close(failure);
    const ExitCode code = Conclude(result.run, SummaryText(writer.options(), result));
    report().SetRecords(result.records);
    return code;
  }

  void OnAccepted(uint64_t records) override {
    if (acknowledges_ && records > std::exchange(acknowledged_, records))
      std::cerr << "acknowledged " + std::to_string(records) + '\n';
  }

  void OnRejected(const std::string& where, const std::string& cause) override {
    std::cerr << ErrorText("rejected " + where + ": " + cause);
  }

  WriteOptions options_;
  std::vector<std::string> inputs_;
  bool acknowledges_ = false;
  uint64_t acknowledged_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeWriteCommand() { return std::make_unique<WriteCommand>(); }

}  // namespace lakepack::cli
