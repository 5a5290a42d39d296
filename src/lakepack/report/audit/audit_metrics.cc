#include <fmt/format.h>

#include "lakepack/base/clock.h"
#include "lakepack/base/text.h"
#include "lakepack/report/audit/audit_report.h"
#include "lakepack/report/audit/audit_words.h"

namespace lakepack {
namespace {

// The format escapes only backslash, quote and newline. Other control characters are spelled out first.
std::string Label(std::string_view text) {
  std::string label;
  for (const std::string_view line : Split(text, '\n')) {
    for (const char c : Printable(line)) {
      if (c == '\\' || c == '"') label += '\\';
      label += c;
    }
    label += "\\n";
  }
  return label.substr(0, label.size() - 2);
}

class Exposition {
 public:
  explicit Exposition(const Audit& audit) : audit_(audit) {}

  void Family(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP lakepack_{0} {1}\n# TYPE lakepack_{0} gauge\n", name, help);
  }

  void Sample(std::string_view label, const std::string& uri, std::string_view more_labels, auto value) {
    text_ += fmt::format("lakepack_{}{{{}=\"{}\"{}}} {}\n", name_, label, Label(uri), more_labels, value);
  }

  // A table whose value is not known has no sample.
  void ForTables(std::string_view name, std::string_view help, auto value_of) {
    Family(name, help);
    for (const TableAudit& table : audit_.tables) {
      if (const std::optional value = value_of(table)) Sample("table", table.name, "", *value);
    }
  }

  const std::string& text() const { return text_; }

 private:
  const Audit& audit_;
  std::string_view name_;
  std::string text_;
};

}  // namespace

// Partitions have no series of their own: there can be millions.
std::string AuditMetrics(const Audit& audit) {
  Exposition out(audit);
  out.Family("audit_timestamp_seconds", "When the keys were listed.");
  out.Sample("uri", audit.name, "", EpochSeconds(audit.as_of));
  out.ForTables("table_files", "Data files.", [](const TableAudit& table) { return table.measures.files; });
  out.ForTables("table_bytes", "Bytes of data files.",
                [](const TableAudit& table) { return table.measures.bytes; });
  out.ForTables("table_small_files", "Files under the small size.",
                [](const TableAudit& table) { return table.measures.small_files; });
  out.ForTables("table_files_after_compaction", "Files that compaction would leave.",
                [](const TableAudit& table) { return table.measures.files_after; });
  out.ForTables("table_median_file_bytes", "The median size of a file.",
                [](const TableAudit& table) { return table.measures.median_size; });
  out.ForTables("table_partitions", "Partitions that hold files.",
                [](const TableAudit& table) { return table.partitions.size(); });
  out.ForTables("table_partitions_needing_compaction", "Partitions over the alarm.",
                [](const TableAudit& table) { return table.alarms; });
  out.ForTables("table_worst_partition_small_files", "The most small files in one partition.",
                [](const TableAudit& table) {
                  return table.partitions.empty() ? 0
                                                  : WorstPartitions(table, 1).front()->measures.small_files;
                });
  out.ForTables("table_new_files_per_day", "Growth, if the files' times show it.",
                [](const TableAudit& table) {
                  return table.measures.files_per_day.transform(
                      [&](double rate) { return table.measures.growing ? rate : 0; });
                });
  out.ForTables("table_scan_usd", "The GETs and LISTs of one full scan.",
                [](const TableAudit& table) { return table.cost.now.usd(); });
  out.Family("table_finding", "1 for each finding.");
  for (const TableAudit& table : audit.tables) {
    for (const Finding& finding : table.findings)
      out.Sample("table", table.name, fmt::format(R"(,kind="{}")", kFindingKindNames[finding.kind]), 1);
  }
  return out.text();
}

}  // namespace lakepack
