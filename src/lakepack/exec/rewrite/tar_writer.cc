#include "lakepack/exec/rewrite/tar_writer.h"

#include <fmt/format.h>

namespace lakepack {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kLongestShortName = 100;
constexpr int64_t kLargestOctal = 077'777'777'777;

// "LENGTH KEY=VALUE\n", where the length counts its own digits.
std::string PaxRecord(std::string_view key, std::string_view value) {
  const std::string rest = fmt::format(" {}={}\n", key, value);
  size_t length = rest.size();
  while (length != rest.size() + std::to_string(length).size()) ++length;
  return std::to_string(length) + rest;
}

}  // namespace

void TarWriter::Add(const Blob& bytes, const Attributes& attributes, SourceFile& source) {
  const DataFile& file = source.file;
  const uint32_t mode = attributes.ownership.value_or(Ownership{0644}).mode;
  if (file.name.size() > kLongestShortName || bytes.size() > kLargestOctal) {
    const std::string records =
        PaxRecord("path", file.name) + PaxRecord("size", std::to_string(bytes.size()));
    AppendHeader("PaxHeader", records.size(), file.modified, mode, 'x');
    out_.Append(records);
    Pad();
  }
  AppendHeader(file.name, bytes.size(), file.modified, mode, '0');
  source.archive_offset = out_.size();
  source.crc32 = bytes.Crc32();
  bytes.ForEachPiece([&](std::string_view piece) { out_.Append(piece); });
  Pad();
}

Blob TarWriter::Finish() && {
  out_.Append(std::string(2 * kBlock, '\0'));
  return std::move(out_).Finish();
}

void TarWriter::AppendHeader(std::string_view name, uint64_t size, Time modified, uint32_t mode, char type) {
  std::string header(kBlock, '\0');
  const auto put = [&](size_t offset, std::string_view text) { header.replace(offset, text.size(), text); };
  const int64_t seconds = std::chrono::floor<std::chrono::seconds>(modified).time_since_epoch().count();
  put(0, name.substr(0, kLongestShortName));
  put(100, fmt::format("{:07o}", mode));
  put(108, "0000000");  // The owner and the group.
  put(116, "0000000");
  put(124, fmt::format("{:011o}", size > kLargestOctal ? 0 : size));
  put(136, fmt::format("{:011o}", std::clamp<int64_t>(seconds, 0, kLargestOctal)));
  put(148, "        ");  // The checksum counts its own place as spaces.
  header[156] = type;
  put(257, "ustar");
  put(263, "00");
  unsigned sum = 0;
  for (const char byte : header) sum += static_cast<uint8_t>(byte);
  put(148, fmt::format("{:06o}{}", sum, '\0'));
  out_.Append(header);
}

void TarWriter::Pad() { out_.Append(std::string((kBlock - (out_.size() % kBlock)) % kBlock, '\0')); }

}  // namespace lakepack
