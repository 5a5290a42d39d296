#pragma once

// What the records in the state folder share: lines of JSON, of which the first has a format and a version.
// What reads one throws kBadInput.

#include <nlohmann/json.hpp>

#include "lakepack/base/bytes/blob.h"
#include "lakepack/base/clock.h"
#include "lakepack/base/error.h"
#include "lakepack/base/names.h"

namespace lakepack::record {

using Json = nlohmann::ordered_json;

Json Header(std::string_view format, int version = 1);
void CheckHeader(const Json& record, std::string_view format, int newest_version = 1);

std::string Line(const Json& record);
/// Calls `read` with the record on each line.
void ReadLines(const Blob& bytes, const std::function<void(const Json&)>& read);

int64_t Nanoseconds(Time time);
Time TimeAt(const Json& record, const char* key);

/// Names become keys that are deleted, so none may lead out of its folder.
std::string CheckedName(const Json& value);

template <typename Enum, size_t N>
Enum EnumAt(const Json& record, const char* key, const EnumNames<Enum, N>& names) {
  const std::optional<Enum> value = names.Find(record.at(key).get<std::string>());
  if (!value) ThrowBadInput(std::string("its ") + key + " is unknown");
  return *value;
}

}  // namespace lakepack::record
