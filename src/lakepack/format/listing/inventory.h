#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lakepack/base/bytes/blob.h"
#include "lakepack/format/listing/listed_key.h"

namespace lakepack {

/// The manifest.json of an S3 Inventory.
struct InventoryManifest {
  enum class Format : uint8_t { kCsv, kParquet, kOrc };

  /// Throws kBadInput.
  static InventoryManifest Parse(std::string_view text);

  std::string source_bucket;
  std::optional<Time> created;
  Format format = Format::kCsv;
  std::vector<std::string> csv_columns;  ///< Spelled as in the other formats.
  std::vector<std::string> files;        ///< Their keys, in the manifest's bucket.
};

/// Visits the current objects in one of an inventory's files, some thousands at a time. Old versions and
/// delete markers are dropped. Throws kBadInput.
void ReadInventoryFile(const InventoryManifest& manifest, const Blob& file,
                       const std::function<void(std::span<const ListedKey>)>& visit);

}  // namespace lakepack
