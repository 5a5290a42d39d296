#include "lakepack/table/folder/listing/references.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <expected>
#include <ranges>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/format/text/io/inflater.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/model/hive/markers.h"

namespace lakepack {
namespace {

using Json = nlohmann::json;

// sources/0/12, or sources/0/19.compact, which repeats the earlier batches.
bool IsSourceLog(std::string_view key) {
  const std::string_view folder = ParentFolder(key);
  if (BaseName(ParentFolder(folder)) != "sources" || !IsDigits(BaseName(folder))) return false;
  if (key.ends_with(".compact")) key.remove_suffix(8);
  return IsDigits(BaseName(key));
}

std::string Inflated(const Blob& stored) {
  Buffer text;
  for (txt::Inflater inflater(stored, {}); !inflater.at_end();) inflater.Read(size_t{1} << 20, text);
  return std::string(text.view());
}

std::optional<ObjectUri> UriAt(const Json& object, const char* name, bool is_escaped) {
  const auto found = object.find(name);
  if (found == object.end() || !found->is_string()) return std::nullopt;
  return ObjectUri::Parse(is_escaped ? PercentDecode(found->get<std::string>()) : found->get<std::string>());
}

std::vector<Uri> FoldersOfIcebergTable(const std::string& text) {
  const auto is_wanted = [](int depth, Json::parse_event_t event, const Json& value) {
    return depth < 3 &&
           (depth != 1 || event != Json::parse_event_t::key || value == "location" || value == "properties");
  };
  const Json metadata = Json::parse(text, is_wanted, /*allow_exceptions=*/false);
  if (!metadata.is_object()) ThrowBadInput("it is not JSON");
  std::vector<Uri> folders;
  if (const auto location = UriAt(metadata, "location", false)) folders.push_back(location->AsFolder());
  const Json properties = metadata.value("properties", Json::object());
  for (const char* name :
       {"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}) {
    if (const auto path = UriAt(properties, name, false)) folders.push_back(path->AsFolder());
  }
  return folders;
}

std::vector<Uri> FoldersReadByStream(const std::string& text) {
  std::vector<Uri> folders;
  for (const std::string_view line : Split(text, '\n')) {
    const Json entry = Json::parse(
        line, [](int depth, auto /*event*/, auto& /*value*/) { return depth < 2; },
        /*allow_exceptions=*/false);
    const std::optional<ObjectUri> file = UriAt(entry, "path", true);
    if (!file) continue;
    Uri table = file->store.At(TableRoot(ParentFolder(file->key)));
    if (folders.empty() || folders.back() != table) folders.push_back(std::move(table));
  }
  return folders;
}

ManagedTable ClaimOf(const std::string& key, const std::string& folder) {
  if (IsSourceLog(key)) {
    return {folder, "stream-source", key,
            "a Spark stream reads its files by name, and would take a merged file for new rows",
            Claim::kOtherUse};
  }
  ManagedTable table = ManagedAs("iceberg", folder);
  table.marker = key;
  return table;
}

}  // namespace

void References::Note(std::string_view key, Time modified) {
  if (!IsIcebergMetadata(key) && !IsSourceLog(key)) return;
  auto& newest = newest_[fmt::format("{}{}", ParentFolder(key), key.ends_with(".compact") ? ".compact" : "")];
  newest = std::max(newest, std::pair(modified, std::string(key)));
}

std::vector<ManagedTable> References::Read(ObjectStore& store, ThreadPool& pool, const Uri& root,
                                           std::vector<std::string>& warnings) const {
  constexpr size_t kFilesAtOnce = 4;
  std::vector<std::string> keys;
  for (const auto& [folder, newest] : newest_) keys.push_back(newest.second);
  std::vector<std::expected<std::vector<Uri>, std::string>> named(keys.size());
  pool.ParallelFor(keys.size(), kFilesAtOnce, [&](size_t i) {
    try {
      const GetResult file = store.Get({.key = keys[i]});
      if (file.status != GetStatus::kOk) ThrowBadInput("it has gone, or is archived");
      named[i] = (IsSourceLog(keys[i]) ? FoldersReadByStream : FoldersOfIcebergTable)(Inflated(file.body));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadInput && error.kind() != ErrorKind::kDenied) throw;
      named[i] = std::unexpected(error.what());
    }
  });
  std::vector<ManagedTable> claims;
  for (const auto& [key, folders] : std::views::zip(keys, named)) {
    if (!folders)
      warnings.push_back(fmt::format("{} could not be read, so the folders that it names are unknown: {}.",
                                     root.UriOf(key), folders.error()));
    for (const Uri& folder : folders.value_or(std::vector<Uri>())) {
      if (root.Contains(folder) || folder.Contains(root)) claims.push_back(ClaimOf(key, folder.prefix));
    }
  }
  return claims;
}

}  // namespace lakepack
