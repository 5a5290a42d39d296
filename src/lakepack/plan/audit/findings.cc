#include "lakepack/plan/audit/findings.h"

#include <fmt/format.h>

#include "lakepack/base/quoting.h"

namespace lakepack {
namespace {

std::string SizeFlag(std::string_view name, uint64_t bytes) {
  return bytes % kMiB == 0 ? fmt::format(" {} {}MiB", name, bytes / kMiB)
                           : fmt::format(" {} {}", name, bytes);
}

}  // namespace

std::string Subject::Command(std::string_view name) const {
  return fmt::format("lakepack {} {}{}{}", name, ShellWord(table.uri.ToString()), context.store_flags,
                     context.state ? " --state " + ShellWord(context.state->ToString()) : "");
}

std::string Subject::CompactCommand() const {
  if (table.managed || table.format == FileFormat::kOrc || table.format == FileFormat::kAvro ||
      table.measures.files_after == table.measures.files)
    return {};
  const SizePolicy& sizes = context.policy.sizes;
  const SizePolicy usual;
  std::string command = Command("compact");
  if (sizes.target_size != usual.target_size) command += SizeFlag("--target-size", sizes.target_size);
  if (sizes.small_size) command += SizeFlag("--small-size", *sizes.small_size);
  const auto has_few = [&](const PartitionAudit& partition) {
    return partition.measures.files_after < partition.measures.files &&
           partition.measures.small_files < usual.min_files;
  };
  if (std::ranges::any_of(table.partitions, has_few)) command += " --min-files 2";
  return command;
}

std::string Stopgap(const Subject& subject) {
  const FileFormat format = subject.table.format;
  const bool columnar =
      format == FileFormat::kParquet || format == FileFormat::kOrc || format == FileFormat::kAvro;
  return fmt::format(
      R"(In Glue, read with {{"groupFiles": "inPartition", "groupSize": "{}"}}{}. Spark 3.5 and Hadoop 3.4 drop repeated footer reads and folder probes. Each file still costs a GET.)",
      subject.context.policy.sizes.target_size,
      columnar ? ", which groups only text formats such as JSON and CSV" : "");
}

}  // namespace lakepack
