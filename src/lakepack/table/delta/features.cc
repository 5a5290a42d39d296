#include "lakepack/table/delta/features.h"

#include <fmt/ranges.h>

namespace lakepack::delta {
namespace {

// A column that really is a variant is refused by its type, and a file with a deletion vector by itself.
const std::set<std::string> kReadable = {"columnMapping", "deletionVectors",      "timestampNtz",
                                         "typeWidening",  "typeWidening-preview", "v2Checkpoint",
                                         "variantType",   "vacuumProtocolCheck"};

// Most of these bind only a writer of new rows. The preview of type widening wants a version on each file.
const std::set<std::string> kRewritable = {
    "allowColumnDefaults", "appendOnly",        "changeDataFeed", "checkConstraints",
    "columnMapping",       "deletionVectors",   "domainMetadata", "generatedColumns",
    "identityColumns",     "inCommitTimestamp", "invariants",     "timestampNtz",
    "typeWidening",        "v2Checkpoint",      "variantType",    "vacuumProtocolCheck"};

std::string Unsupported(const std::set<std::string>& features, const std::set<std::string>& allowed) {
  std::vector<std::string> others;
  std::ranges::set_difference(features, allowed, std::back_inserter(others));
  if (others.empty()) return {};
  return fmt::format("lakepack does not support its table feature{} {}", others.size() > 1 ? "s" : "",
                     fmt::join(others, ", "));
}

}  // namespace

std::string ObstacleToReading(const Protocol& protocol, const Metadata& metadata) {
  if (protocol.min_reader_version > 3)
    return fmt::format("it needs reader version {}", protocol.min_reader_version);
  if (metadata.provider != "parquet") return "its files are " + metadata.provider;
  return Unsupported(protocol.reader_features, kReadable);
}

std::string ObstacleToRewriting(const Protocol& protocol) {
  if (protocol.min_writer_version > 7)
    return fmt::format("it needs writer version {}", protocol.min_writer_version);
  return Unsupported(protocol.writer_features, kRewritable);
}

}  // namespace lakepack::delta
