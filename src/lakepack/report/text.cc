#include "lakepack/report/text.h"

#include <fmt/format.h>

#include "lakepack/base/text.h"

namespace lakepack {
namespace {

constexpr size_t kMostRows = 10;

template <typename... Args>
void Line(std::string& out, fmt::format_string<Args...> format, Args&&... args) {
  out += Printable(fmt::format(format, std::forward<Args>(args)...));
  out += '\n';
}

std::string Describe(const FileTotals& totals) {
  return fmt::format("{} ({})", Counted(totals.files, "file"), FormatSize(totals.bytes));
}

std::string Describe(const RequestCounts& requests, const Prices& prices = {}) {
  return fmt::format("{} ({} GET, {} LIST, {} PUT, {} DELETE), {} at S3 prices",
                     FormatCount(requests.total()), FormatCount(requests.gets), FormatCount(requests.lists),
                     FormatCount(requests.puts), FormatCount(requests.deletes),
                     FormatDollars(prices.Of(requests)));
}

void WriteSkips(std::string& out, const Skips& skips, bool copied) {
  if (!skips.empty()) Line(out, "{}:", copied ? "Not merged" : "Left alone");
  for (const auto& [reason, tally] : skips) {
    Line(out, "  {}: {}", Describe(FileTotals{tally.files, tally.bytes}), kSkipReasonTexts[reason]);
    const bool ordinary = reason <= SkipReason::kTooFew || reason == SkipReason::kNotReached ||
                          reason == SkipReason::kHeldBack || reason == SkipReason::kBad;
    if (!ordinary && !tally.names.empty())
      Line(out, "    {}{}", tally.files > 1 ? "such as " : "", tally.names.front());
  }
}

void WritePartitions(std::string& out, const CompactionPlan& plan, const Uri& root) {
  std::vector<std::pair<std::string, const PartitionPlan*>> rows;
  size_t width = 9;
  for (const PartitionPlan& partition : plan.partitions) {
    if (!partition.has_work() || rows.size() == kMostRows) continue;
    const std::string path =
        partition.uri.substr(std::min(partition.uri.size(), root.Spell(root.prefix).size()));
    width = std::max(width, rows.emplace_back(path.empty() ? "." : Printable(path), &partition).first.size());
  }
  Line(out, "  {:<{}}  {:>9}  {:>10}  {:>11}", "partition", width, "files", "size", "files after");
  for (const auto& [path, partition] : rows) {
    Line(out, "  {:<{}}  {:>9}  {:>10}  {:>11}{}", path, width, FormatCount(partition->before.files),
         FormatSize(partition->before.bytes), FormatCount(partition->files_after()),
         partition->unsettled ? "  (interrupted work is settled first)" : "");
  }
  if (const uint64_t more = plan.partitions_with_work() - rows.size(); more > 0)
    Line(out, "  and {} more", FormatCount(more));
}

void WriteWork(std::string& out, const Compaction& compaction, const PartitionPlan& total) {
  const CompactOptions& options = compaction.options();
  const CompactionPlan& plan = compaction.plan();
  WritePartitions(out, plan, options.table);
  if (total.merged.files > 0) {
    Line(out, "{} {} into about {}{}, and verify {}.", options.to ? "Convert" : "Merge",
         Describe(total.merged), Counted(total.outputs, options.to ? "Parquet file" : "file"),
         options.to ? "" : " of about the same total size",
         options.verify == VerifyLevel::kRows ? "row counts only" : "every value");
  }
  if (options.output) {
    Line(out, "Write to {}{}. The source is left alone.", options.output->ToString(),
         total.copied.files > 0 ? fmt::format(", with {} copied unchanged", Describe(total.copied)) : "");
  } else if (total.merged.files > 0) {
    Line(out, "Delete the originals{}.",
         options.keep_originals
             ? fmt::format(", keeping an archive of them for {}", FormatDuration(*options.keep_originals))
             : "");
  }
  Line(out, "Files: {} now, about {} after.", FormatCount(total.before.files),
       FormatCount(total.files_after()));
  if (plan.requests.total() > 0) Line(out, "Requests to come: about {}.", Describe(plan.requests));
}

void WriteSchema(std::string& out, const Compaction& compaction) {
  const ConversionSchema& schema = compaction.schema();
  if (!schema.ddl.empty()) {
    Line(out,
         "Schema, {}:", compaction.options().text.schema.empty() ? "inferred from all the text" : "as given");
    for (const std::string_view line : Split(schema.ddl, '\n')) Line(out, "  {}", line);
  }
  if (!schema.notes.empty()) Line(out, "Notes:");
  for (const std::string& note : schema.notes) Line(out, "  {}", note);
}

void WriteRemarks(std::string& out, const txt::Remarks& remarks, const RunResult& result) {
  if (remarks.records_split > 0)
    Line(out, "Split off {} that followed another on the same line.",
         Counted(remarks.records_split, "record"));
  if (remarks.records_not_split > 0)
    Line(out,
         "Kept {} on the line of the one before, where Athena does not count them. --split-records splits "
         "them.",
         Counted(remarks.records_not_split, "record"));
  if (remarks.lines_left_out > 0)
    Line(out, "Left out {} of CSV: titles, and rows with no value in them.",
         Counted(remarks.lines_left_out, "line"));
  if (remarks.windows_1252_files > 0)
    Line(out, "Read {} as Windows-1252, for not being UTF-8.", Counted(remarks.windows_1252_files, "file"));
  size_t notes = 0;
  for (const PartitionResult& partition : result.partitions) {
    for (const std::string& note : partition.notes) {
      if (++notes <= kMostRows) Line(out, "In {}, {}.", partition.uri, note);
    }
  }
  if (notes > kMostRows) Line(out, "--json has {}.", Counted(notes - kMostRows, "more such note"));
}

void WriteRecoveries(std::string& out, const RunResult& result) {
  for (const PartitionResult& partition : result.partitions) {
    if (!partition.recovered) continue;
    const Settlement& settled = *partition.recovered;
    const auto verbs = NameEnum<SwapOutcome>("Finished", "Rolled back", "Abandoned");
    Line(out, "{} the interrupted swap {} in {}{}{}.", verbs[settled.outcome], settled.id, partition.uri,
         settled.cause.empty() ? "" : ": ", settled.cause);
  }
}

void WriteStop(std::string& out, const RunResult& result) {
  const auto causes = NameEnum<StopCause>("", "at --max-bytes", "at --max-time", "on request",
                                          "because the store keeps failing");
  if (result.stopped != StopCause::kNone)
    Line(out, "Stopped {}. The next run goes on from here.", causes[result.stopped]);
  const auto unfinished = std::ranges::count_if(
      result.partitions, [](const PartitionResult& each) { return each.problem.has_value(); });
  if (unfinished > 0) Line(out, "Could not finish {}.", Counted(unfinished, "partition"));
}

}  // namespace

std::string PlanText(const Compaction& compaction) {
  const Snapshot& snapshot = compaction.snapshot();
  const CompactionPlan& plan = compaction.plan();
  const PartitionPlan total = plan.Total();
  std::string out;
  Line(out, "Plan for {}", snapshot.root.ToString());
  if (total.has_work()) {
    WriteWork(out, compaction, total);
    WriteSchema(out, compaction);
  } else if (total.before.files > 0) {
    Line(out, "Nothing to do among {} in {}.", Describe(total.before),
         Counted(plan.partitions.size(), "partition"));
  } else {
    Line(out, "Nothing to do: {}.",
         snapshot.plain_tables == 0 ? "there are no data files here"
                                    : "no selected partition has files left to take");
  }
  WriteSkips(out, total.skipped, compaction.options().output.has_value());
  if (snapshot.hidden_files > 0)
    Line(out, "Ignored: {}, such as markers and checksums.", Counted(snapshot.hidden_files, "hidden file"));
  size_t busy = 0;
  for (const PartitionPlan& partition : plan.partitions) {
    if (!partition.busy.empty() && ++busy <= kMostRows)
      Line(out, "Busy: {}: {}.", partition.uri, partition.busy);
  }
  for (const ManagedTable& table : snapshot.managed)
    Line(out, "Refused: {}: {}.", snapshot.root.At(table.folder).ToString(), table.advice);
  if (!snapshot.warnings.empty()) Line(out, "Warnings:");
  for (const std::string& warning : snapshot.warnings) Line(out, "  {}", warning);
  return out;
}

std::string PlanText(const UndoPlan& plan, const std::string& run_id) {
  std::string out;
  if (plan.partitions == 0) Line(out, "Nothing to do: no swap of run {} is still in effect.", run_id);
  if (plan.outputs.files > 0) {
    Line(out, "Undo run {}: bring back {} under new names, and delete the {} made from them.", run_id,
         Describe(plan.originals), Describe(plan.outputs));
  }
  if (plan.unsettled_partitions > 0)
    Line(out, "Settle the interrupted work in {}, then undo what run {} did there.",
         Counted(plan.unsettled_partitions, "partition"), run_id);
  return out;
}

std::string SummaryText(const Compaction& compaction, const RunResult& result, const std::string& run_id,
                        Duration elapsed) {
  const CompactOptions& options = compaction.options();
  const RunTotals totals(result);
  std::string out = "\n";
  WriteRecoveries(out, result);
  if (totals.outputs.files == 0) {
    Line(out, "{} nothing.", options.to ? "Converted" : "Merged");
  } else {
    Line(out, "{} {} into {} in {}.", options.to ? "Converted" : "Merged", Describe(totals.inputs),
         Describe(totals.outputs), FormatDuration(elapsed));
    Line(out, "Verified {} {}.",
         options.verify == VerifyLevel::kRows ? "only the count of" : "every value of",
         Counted(totals.rows, "row"));
    if (!options.output)
      Line(out, "Rows were visible twice for at most {} at a time.",
           FormatDuration(totals.longest_duplicate_window));
  }
  if (totals.copied.files > 0) Line(out, "Copied {} unchanged.", Describe(totals.copied));
  WriteRemarks(out, totals.remarks, result);
  WriteSkips(out, totals.skipped, options.output.has_value());
  if (result.incomplete_copy)
    Line(out, "The copy lacks the {} that the plan refused.",
         Counted(compaction.snapshot().managed.size(), "table"));
  WriteStop(out, result);
  if (totals.partitions_changed > 0)
    Line(out, "Run id: {}{}", run_id, options.keep_originals ? " ('lakepack undo' takes it)" : "");
  return out;
}

std::string UndoSummaryText(const RunResult& result) {
  std::string out;
  WriteRecoveries(out, result);
  Line(out, "Brought back {}.", Describe(RunTotals(result).copied));
  WriteStop(out, result);
  return out;
}

std::string RecoverSummaryText(const RunResult& result) {
  std::string out;
  if (result.partitions.empty()) Line(out, "Nothing to recover.");
  WriteRecoveries(out, result);
  for (const PartitionResult& partition : result.partitions) {
    if (!partition.recovered && !partition.problem)
      Line(out, "Released {}, where no swap had begun.", partition.uri);
  }
  WriteStop(out, result);
  return out;
}

std::string ProblemsText(const RunResult& result) {
  std::string out;
  for (const PartitionResult& partition : result.partitions) {
    for (const BadFile& file : partition.bad_files)
      Line(out, "lakepack: left {} untouched: {}", file.uri, file.cause);
    if (partition.problem) out += ErrorText(partition.problem->what());
  }
  for (const std::string& warning : result.warnings) out += ErrorText("warning: " + warning);
  return out;
}

std::string ErrorText(std::string_view message) { return fmt::format("lakepack: {}\n", Printable(message)); }

std::string RequestsText(const RequestCounts& requests, const Prices& prices) {
  return requests.total() == 0 ? "Requests: none to S3, $0.\n"
                               : fmt::format("Requests: {}.\n", Describe(requests, prices));
}

}  // namespace lakepack
