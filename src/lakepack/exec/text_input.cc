#include "lakepack/exec/text_input.h"

#include "lakepack/base/units.h"
#include "lakepack/table/hive/file_name.h"

namespace lakepack {

std::expected<std::unique_ptr<txt::Reader>, SkipReason> TextReading::Open(const std::string& name,
                                                                          const Blob& bytes) const {
  // A script or a README may well pass for CSV.
  const std::optional<FileFormat> named = FormatOfName(name);
  if (!named) return std::unexpected(SkipReason::kUnknownFormat);
  if (named == FileFormat::kOrc || named == FileFormat::kAvro)
    return std::unexpected(named == FileFormat::kOrc ? SkipReason::kOrc : SkipReason::kAvro);
  const txt::NameHint hint = named == FileFormat::kJson  ? txt::NameHint::kJson
                             : named == FileFormat::kCsv ? txt::NameHint::kCsv
                                                         : txt::NameHint::kNone;
  auto reader = std::make_unique<txt::Reader>(bytes, limits);
  // Nothing in the bytes of these gives them away.
  if (reader->dialect().codec == txt::Codec::kNone && HasUnreadCodec(name))
    return std::unexpected(SkipReason::kUnknownFormat);
  switch (txt::Sniff(*reader, hint, options)) {
    case txt::Content::kText:
      return reader;
    case txt::Content::kOrc:
      return std::unexpected(SkipReason::kOrc);
    case txt::Content::kAvro:
      return std::unexpected(SkipReason::kAvro);
    default:
      return std::unexpected(SkipReason::kUnknownFormat);
  }
}

uint64_t TextReading::MemoryFor(uint64_t stored_size) const {
  constexpr uint64_t kUsualExpansion = 64;
  return std::clamp(kUsualExpansion * stored_size, kMiB, 4 * limits.record_bytes);
}

}  // namespace lakepack
