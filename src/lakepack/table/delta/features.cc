#include "lakepack/table/delta/features.h"

#include <fmt/ranges.h>

#include <charconv>

#include "lakepack/base/text.h"

namespace lakepack::delta {
namespace {

using Features = std::set<std::string>;

// A scan refuses a column of a variant or a geometry by its type, and a file with a deletion vector by
// itself.
const Features kReadable = {"columnMapping",
                            "deletionVectors",
                            "geospatial",
                            "geospatial-dev",
                            "timestampNtz",
                            "typeWidening",
                            "typeWidening-preview",
                            "v2Checkpoint",
                            "vacuumProtocolCheck",
                            "variantShredding",
                            "variantShredding-preview",
                            "variantType",
                            "variantType-preview"};

// A rewrite keeps each file's physical schema, so it can honour all that a reader must. These others bind
// only a writer of new rows, of checkpoints or of collated statistics, or else the commit sees to them.
const Features kOnlyForWriters = {
    "allowColumnDefaults",        "appendOnly",      "changeDataFeed",     "checkConstraints",
    "checkpointProtection",       "collations",      "collations-preview", "domainMetadata",
    "generatedColumns",           "identityColumns", "inCommitTimestamp",  "invariants",
    "materializePartitionColumns"};

std::string Unsupported(const Features& features, const Features& allowed) {
  std::vector<std::string> others;
  std::ranges::set_difference(features, allowed, std::back_inserter(others));
  if (others.empty()) return {};
  return fmt::format("lakepack does not support its table feature{} {}", others.size() > 1 ? "s" : "",
                     fmt::join(others, ", "));
}

}  // namespace

std::string RefusalToRead(const Protocol& protocol, const Metadata& metadata) {
  if (protocol.min_reader_version > 3)
    return fmt::format("it needs reader version {}", protocol.min_reader_version);
  if (metadata.provider != "parquet") return "its files are " + metadata.provider;
  return Unsupported(protocol.reader_features, kReadable);
}

std::string RefusalToRewrite(const Protocol& protocol, const Metadata& metadata) {
  if (protocol.min_writer_version > 7)
    return fmt::format("it needs writer version {}", protocol.min_writer_version);
  Features allowed = kReadable;
  allowed.insert_range(kOnlyForWriters);
  if (Lowercase(metadata.Setting("delta.rowTrackingSuspended")) == "true") allowed.insert("rowTracking");
  return Unsupported(protocol.writer_features, allowed);
}

namespace {

// The first two numbers in it, as in delta-rs:py-1.2.0 or trino-476-node.
std::pair<int, int> VersionIn(std::string_view writer) {
  std::pair<int, int> version;
  const char* const end =
      std::from_chars(std::ranges::find_if(writer, IsDigit), writer.end(), version.first).ptr;
  if (end != writer.end() && *end == '.') std::from_chars(end + 1, writer.end(), version.second);
  return version;
}

}  // namespace

bool IsOwn(const CommitInfo& commit) { return commit.writer.starts_with("lakepack/"); }

bool CommitsConditionally(const CommitInfo& commit) {
  const std::string& writer = commit.writer;
  return IsOwn(commit) || (writer.starts_with("delta-rs") && VersionIn(writer) >= std::pair(0, 23)) ||
         (writer.starts_with("trino-") && VersionIn(writer).first >= 457);
}

}  // namespace lakepack::delta
