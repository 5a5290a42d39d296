#include "lakepack/exec/file_settings.h"

#include "lakepack/base/names.h"
#include "lakepack/base/text.h"

namespace lakepack {

void FileSettings::Check() const {
  sizes.Check();
  Require(row_group_aim() >= kKiB, "--row-group-size must be at least 1KiB");
  Require(compression != pq::Codec::kLzo, "lakepack does not write LZO");
}

std::vector<std::string> FileSettings::Warnings() const {
  if (!compression || !pq::IsRefusedByTrino(*compression)) return {};
  return {
      fmt::format("Trino cannot read Parquet that is compressed with {}, and Athena is built on Trino. Both "
                  "read snappy, zstd and gzip.",
                  *compression == pq::Codec::kLz4 ? "lz4 (LZ4_RAW)" : "brotli")};
}

pq::MergeSettings FileSettings::ForMerge(const PartitionMemory& memory, std::string temp_dir) const {
  return {.target_size = sizes.target_size,
          .row_group_size = row_group_aim(),
          .codec = compression,
          .working_memory = memory.working(),
          .temp_dir = std::move(temp_dir)};
}

pq::Codec ParseCodec(const std::string& text) {
  const std::string name = Lowercase(text);
  if (const auto codec = pq::kCodecNames.Find(name == "uncompressed" ? "none" : name)) return *codec;
  RefuseChoice(text, std::to_array<std::string_view>({"snappy", "zstd", "gzip", "lz4", "brotli", "none"}));
}

}  // namespace lakepack
