#include "lakepack/exec/text_input.h"

#include "lakepack/base/units.h"
#include "lakepack/format/text/io/encoding.h"
#include "lakepack/model/hive/file_name.h"

namespace lakepack {

namespace {

using Opened = std::expected<std::unique_ptr<txt::Reader>, SkipReason>;

// Of the formats that have no FileFormat. A header of CSV may begin with ORC too, but has no control
// characters.
std::optional<FileType> TypeByMagic(std::string_view start) {
  if (start.starts_with("Obj\x01")) return FileType::kAvro;
  const auto is_binary = [](unsigned char c) {
    return c == 0 || (c > 3 && c < ' ' && !IsSpace(static_cast<char>(c)));
  };
  return start.starts_with("ORC") && std::ranges::any_of(start.substr(0, 4 * kKiB), is_binary)
             ? std::optional(FileType::kOrc)
             : std::nullopt;
}

Opened OpenIn(const std::string& encoding, const TextReading& text, const std::string& name,
              const Blob& bytes) {
  // A script or a README may well pass for CSV.
  const std::optional<FileType> named = FormatOfName(name);
  if (!named) return std::unexpected(SkipReason::kUnknownFormat);

  if (named == FileType::kOrc || named == FileType::kAvro)
    return std::unexpected(named == FileType::kOrc ? SkipReason::kOrc : SkipReason::kAvro);
  const txt::NameHint hint = named == FileType::kJson  ? txt::NameHint::kJson
                             : named == FileType::kCsv ? txt::NameHint::kCsv
                                                       : txt::NameHint::kNone;
  auto reader = std::make_unique<txt::Reader>(bytes, text.limits, encoding);
  // Nothing in the bytes of these gives them away.
  if (reader->dialect().codec == txt::Codec::kNone && HasUnreadCodec(name))
    return std::unexpected(SkipReason::kUnknownFormat);
  if (const std::optional<FileType> type = TypeByMagic(reader->ahead().text))
    return std::unexpected(type == FileType::kOrc ? SkipReason::kOrc : SkipReason::kAvro);
  if (!txt::Sniff(*reader, hint, text.options)) return std::unexpected(SkipReason::kUnknownFormat);
  return reader;
}

// CloudTrail's files, under whatever name, are one object that holds all the records.
bool IsOneDocument(const txt::Reader& reader) {
  const txt::Format format = reader.dialect().format;
  if (format == txt::Format::kJsonArray || format == txt::Format::kJsonDocuments) return true;
  const std::string_view start = Trim(reader.ahead().text);
  return start.starts_with("{\"Records\"") && start.find("{\"Records\"", 1) == std::string_view::npos;
}

}  // namespace

Opened TextReading::Open(const std::string& name, const Blob& bytes) const {
  return OpenIn(options.encoding, *this, name, bytes);
}

Opened TextReading::OpenToJoin(const std::string& name, const Blob& bytes) const {
  if (!options.encoding.empty() && !txt::ExtendsAscii(options.encoding))
    return std::unexpected(SkipReason::kUtf16);
  Opened opened = OpenIn({}, *this, name, bytes);
  if (opened && IsOneDocument(**opened)) return std::unexpected(SkipReason::kJsonDocument);
  if (opened && (*opened)->dialect().blank && !name.contains(".json"))
    return std::unexpected(SkipReason::kEmpty);
  return opened;
}

uint64_t TextReading::MemoryFor(uint64_t stored_size) const {
  constexpr uint64_t kUsualInflation = 64;
  return std::clamp(kUsualInflation * stored_size, kMiB, 4 * limits.record_bytes);
}

}  // namespace lakepack
