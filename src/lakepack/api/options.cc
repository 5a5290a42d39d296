#include "lakepack/api/options.h"

#include <sstream>

#include "lakepack/base/names.h"
#include "lakepack/format/text/io/encoding.h"
#include "lakepack/report/text.h"

namespace lakepack {
namespace {

void Override(auto& value, const auto& given) {
  if (given) value = *given;
}

void Override(auto& value, const std::string& text, auto parse) {
  if (!text.empty()) value = parse(text);
}

Arrangement ArrangementOf(const std::string& sort_by, const FoldRequest& fold) {
  Arrangement arrangement;
  Override(arrangement.sort_by, sort_by, ParseOrder);
  Override(arrangement.key, fold.key, ParseColumnList);
  Override(arrangement.latest_by, fold.latest_by, ParseColumnList);
  Override(arrangement.delete_when, fold.delete_when, ParsePredicate);
  return arrangement;
}

FileSettings SettingsOf(const FileRequest& request, std::optional<uint64_t> small_size = {}) {
  FileSettings files{.sizes = {.small_size = small_size}, .row_group_size = request.row_group_size};
  Override(files.sizes.target_size, request.target_size);
  Override(files.compression, request.compression, ParseCodec);
  Override(files.verify, request.verify, OneOf(kVerifyLevelNames));
  return files;
}

TextOptions OptionsOf(const TextRequest& request) {
  TextOptions options{.read = {.header = request.header}, .schema = request.schema};
  Override(options.read.separator, request.separator, txt::ParseSeparator);
  Override(options.read.encoding, request.encoding, txt::ParseEncoding);
  Override(options.read.instants, request.timestamp_format, txt::ParseTimestampFormat);
  return options;
}

}  // namespace

SessionSettings SettingsOf(const ClientSettings& settings) {
  Require(settings.threads != 0 && settings.max_rps.value_or(1) > 0,
          "threads and max_rps must be above zero");
  SessionSettings session{.aws = {settings.endpoint_url,
                                  settings.profile,
                                  settings.region,
                                  settings.request_payer,
                                  {settings.sse, settings.sse_kms_key_id, settings.acl}},
                          .threads = settings.threads,
                          .spool_dir = settings.spool_dir,
                          .single_writer = settings.single_writer,
                          .trace = settings.trace};
  Override(session.memory, settings.memory);
  Override(session.max_requests_per_second, settings.max_rps);
  Override(session.state, settings.state, Uri::Parse);
  return session;
}

AuditOptions OptionsOf(const AuditRequest& request, Session& session) {
  AuditOptions options{
      .inventory = request.inventory, .listing = request.listing, .access_logs = request.access_logs};
  AuditPolicy& policy = options.policy;
  Override(options.root, request.uri, Address::Parse);
  Override(options.sample, request.sample);
  std::ranges::transform(request.exclude, std::back_inserter(options.exclude), ParseGlob);
  Override(policy.prices, request.prices, [&](const std::string& name) { return ReadPrices(session, name); });
  Override(policy.alarm_files, request.alarm_files);
  Override(policy.sizes.target_size, request.target_size);
  policy.sizes.small_size = request.small_size;
  Override(policy.query_grain, request.query_grain, ParseQueryGrain);
  policy.scans_per_month = request.scans_per_month;
  Override(policy.gets_per_file, request.gets_per_file);
  return options;
}

CompactOptions OptionsOf(const CompactRequest& request) {
  CompactOptions options{.table = Address::Parse(request.uri),
                         .files = SettingsOf(request.files, request.small_size),
                         .keep_originals = request.keep_originals,
                         .max_time = request.max_time,
                         .max_bytes = request.max_bytes,
                         .text = OptionsOf(request.text),
                         .split_records = request.split_records,
                         .unify_schemas = request.unify_schemas,
                         .arrangement = ArrangementOf(request.sort_by, request.fold),
                         .flatten = request.flatten,
                         .grace = request.grace};
  std::ranges::transform(request.exclude, std::back_inserter(options.filter.exclude), ParseGlob);
  options.filter.assume_plain = request.assume_plain;
  options.keys_stay_in_partition = request.fold.keys_stay_in_partition;
  Override(options.accept, request.accept, ParseHazards);
  Override(options.swap, request.swap, ParseSwapStyle);
  Override(options.register_as, request.register_as, CatalogName::OfTable);
  Override(options.to, request.to, OneOf(kOutputFormatNames));
  Override(options.output, request.output, Uri::Parse);
  Override(options.filter.where, request.where, ParsePredicate);
  Override(options.filter.shard, request.shard, Shard::Parse);
  Override(options.files.sizes.min_files, request.min_files);
  Override(options.files.sizes.min_age, request.min_age);
  return options;
}

ScanOptions OptionsOf(const ScanRequest& request) {
  ScanOptions options{.table = Address::Parse(request.uri),
                      .columns = request.columns,
                      .limit = request.limit,
                      .with_path = request.with_path,
                      .all_footers = request.all_footers,
                      .text = OptionsOf(request.text)};
  Override(options.where, request.where, ParsePredicate);
  Override(options.group_size, request.group_size);
  if (request.whole_file_threshold)
    options.whole_file_threshold = ParseWholeFileThreshold(std::to_string(*request.whole_file_threshold));
  return options;
}

RepartitionOptions OptionsOf(const RepartitionRequest& request) {
  RepartitionOptions options{.source = Address::Parse(request.source),
                             .destination = Uri::Parse(request.destination),
                             .partition_by = request.partition_by,
                             .files = SettingsOf(request.files),
                             .text = OptionsOf(request.text)};
  Override(options.sort_by, request.sort_by, ParseOrder);
  Override(options.register_as, request.register_as, CatalogName::OfTable);
  Override(options.step_size, request.step_size);
  return options;
}

PruneOptions OptionsOf(const PruneRequest& request) {
  PruneOptions options{.table = CatalogName::OfTable(request.table)};
  Override(options.where, request.where, ParsePredicate);
  Override(options.min_age, request.min_age);
  return options;
}

WriteOptions OptionsOf(const WriteRequest& request) {
  WriteOptions options{.table = Address::Parse(request.uri),
                       .settings = {.files = SettingsOf(request.files, request.small_size),
                                    .arrangement = ArrangementOf(request.sort_by, request.fold),
                                    .top_up = request.top_up,
                                    .batch_id = request.batch_id},
                       .rejects = request.rejects,
                       .text = OptionsOf(request.text),
                       .assume_plain = request.assume_plain,
                       .keys_stay_in_partition = request.fold.keys_stay_in_partition,
                       .keep_originals = request.keep_originals};
  Override(options.accept, request.accept, ParseHazards);
  Override(options.partition_by, request.partition_by, ParsePartitionSpec);
  Override(options.max_delay, request.max_delay);
  Override(options.format, request.format, ParseInputFormat);
  return options;
}

UndoOptions OptionsOf(const UndoRequest& request) {
  UndoOptions options{.assume_plain = request.assume_plain};
  Override(options.accept, request.accept, ParseHazards);
  return options;
}

RunReport Checked(RunReport report, bool check) {
  const auto code = static_cast<ExitCode>(report.exit_code);
  if (!check || code == ExitCode::kDone) return report;
  const ErrorKind kind = code == ExitCode::kUsage            ? ErrorKind::kUsage
                         : code == ExitCode::kHeldOrConflict ? ErrorKind::kConflict
                                                             : ErrorKind::kFailed;
  const std::string message = report.problems.empty() ? "the run left work undone"
                                                      : report.problems.substr(0, report.problems.find('\n'));
  throw IncompleteError(kind, message, std::move(report));
}

RequestReport ReportOf(const RequestCounts& counts, const Prices& prices) {
  return {counts.gets, counts.lists, counts.puts, counts.deletes, counts.catalog, prices.Of(counts)};
}

std::string Finish(JsonReport& document, Session& session, ExitCode code) {
  std::ostringstream text;
  document.Write(text, &session, code);
  return std::move(text).str();
}

RunReport ReportOf(Session& session, JsonReport& document, const std::optional<RunResult>& result,
                   std::string text) {
  RunReport report{
      .run_id = session.runtime().run_id, .requests = ReportOf(session.requests()), .text = std::move(text)};
  const ExitCode code = result ? result->exit_code() : ExitCode::kDone;
  if (result) {
    const RunTotals totals(*result);
    report.files_merged = totals.inputs.files;
    report.files_written = totals.outputs.files;
    report.rows = totals.rows;
    report.problems = ProblemsText(*result);
    document.SetResult(*result);
  }
  report.exit_code = static_cast<int>(code);
  report.json = Finish(document, session, code);
  return report;
}

}  // namespace lakepack
