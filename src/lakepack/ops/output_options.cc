#include "lakepack/ops/output_options.h"

#include "lakepack/base/choices.h"
#include "lakepack/base/text.h"

namespace lakepack {

pq::Codec ParseCodec(const std::string& text) {
  const std::string name = Lowercase(text);
  if (const auto codec = pq::kCodecNames.Find(name == "uncompressed" ? "none" : name)) return *codec;
  RefuseChoice(text, std::to_array<std::string_view>({"snappy", "zstd", "gzip", "lz4", "brotli", "none"}));
}

void CheckOutputSettings(const SizePolicy& sizes, uint64_t row_group_size,
                         std::optional<pq::Codec> compression) {
  sizes.Check();
  Require(row_group_size >= kKiB, "--row-group-size must be at least 1KiB");
  Require(compression != pq::Codec::kLzo, "lakepack does not write LZO");
}

}  // namespace lakepack
