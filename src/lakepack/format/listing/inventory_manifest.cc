#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/format/listing/inventory.h"

namespace lakepack {
namespace {

// " LastModifiedDate" becomes "last_modified_date".
std::string ColumnName(std::string_view field) {
  std::string name;
  for (const char c : field) {
    if (c >= 'A' && c <= 'Z' && !name.empty()) name += '_';
    if (c != ' ') name += c;
  }
  return Lowercase(name);
}

InventoryManifest::Format FormatNamed(const std::string& name) {
  const std::string lowered = Lowercase(name);
  if (lowered == "csv") return InventoryManifest::Format::kCsv;
  if (lowered == "parquet") return InventoryManifest::Format::kParquet;
  if (lowered == "orc") return InventoryManifest::Format::kOrc;
  ThrowBadInput(fmt::format("its fileFormat, '{}', is not CSV, Parquet or ORC", name));
}

}  // namespace

InventoryManifest InventoryManifest::Parse(std::string_view text) {
  try {
    const auto document = nlohmann::json::parse(text);
    InventoryManifest manifest{.source_bucket = document.at("sourceBucket"),
                               .format = FormatNamed(document.at("fileFormat"))};
    if (manifest.source_bucket.empty()) ThrowBadInput("its sourceBucket is empty");
    // Milliseconds, as a string. Thirteen digits could overflow a Time only past the year 2262.
    if (const auto created = document.value("creationTimestamp", nlohmann::json()); created.is_string()) {
      const std::string digits = created;
      if (IsDigits(digits) && digits.size() == 13 && digits < "9")
        manifest.created = Time(std::chrono::milliseconds(std::stoll(digits)));
    }
    if (manifest.format == Format::kCsv) {
      const std::string schema = document.at("fileSchema");
      for (const std::string_view field : Split(schema, ','))
        manifest.csv_columns.push_back(ColumnName(field));
    }
    for (const nlohmann::json& file : document.at("files")) manifest.files.push_back(file.at("key"));
    return manifest;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    ThrowBadInput(fmt::format("it is not the manifest.json of an S3 Inventory ({})",
                              cause.substr(cause.find("] ") + 2, 200)));
  }
}

}  // namespace lakepack
