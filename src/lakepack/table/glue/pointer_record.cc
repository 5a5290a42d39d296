#include "lakepack/table/glue/pointer_record.h"

#include <fmt/format.h>

#include "lakepack/table/folder/journal/record_lines.h"

namespace lakepack::glue {
namespace {

constexpr std::string_view kFormat = "lakepack-pointer";

}  // namespace

Blob Encode(const PointerRecord& pointer) {
  record::Json header = record::Header(kFormat, pointer.version);
  header.update(
      {{"id", pointer.id},
       {"nonce", pointer.nonce},
       {"table", pointer.table},
       {"values", pointer.values},
       {"origin", pointer.origin},
       {"phase", PointerRecord::kPhaseNames[pointer.phase]},
       {"grace_ns", pointer.grace.count()},
       {"since_ns", pointer.since ? record::Json(record::Nanoseconds(*pointer.since)) : record::Json()},
       {"files", pointer.files.size()}});
  BlobWriter out;
  out.Append(record::Line(header));
  for (const auto& [name, file] : pointer.files)
    out.Append(record::Line({{"name", name}, {"size", file.size}, {"etag", file.etag}}));
  return std::move(out).Finish();
}

PointerRecord ParsePointerRecord(const Blob& bytes) {
  PointerRecord pointer;
  std::optional<size_t> files;
  record::ReadLines(bytes, [&](const record::Json& line) {
    if (files) {
      pointer.files[record::CheckedName(line.at("name"))] = {line.at("size"), line.at("etag")};
      return;
    }
    record::CheckHeader(line, kFormat, PointerRecord().version);
    pointer = {.version = line.at("version"),
               .id = record::CheckedName(line.at("id")),
               .nonce = line.at("nonce"),
               .table = line.at("table"),
               .values = line.at("values"),
               .origin = line.at("origin"),
               .phase = record::EnumAt(line, "phase", PointerRecord::kPhaseNames),
               .grace = Duration(line.at("grace_ns").get<int64_t>())};
    if (!line.at("since_ns").is_null()) pointer.since = record::TimeAt(line, "since_ns");
    files = line.at("files").get<size_t>();
  });
  if (files != pointer.files.size()) ThrowBadInput("it is cut short");
  return pointer;
}

std::optional<std::pair<PointerRecord, std::string>> ReadPointerRecord(const Journal& journal) {
  const std::string key = journal.Folder(Area::kPointers).append(PointerRecord::kName);
  const GetResult result = journal.store().Get({.key = key});
  if (result.status == GetStatus::kMissing) return std::nullopt;
  try {
    return std::pair(ParsePointerRecord(result.body), result.etag);
  } catch (const Error& error) {
    throw Error(ErrorKind::kConflict,
                fmt::format("cannot use {}: {}", journal.state().UriOf(key), error.what()));
  }
}

}  // namespace lakepack::glue
