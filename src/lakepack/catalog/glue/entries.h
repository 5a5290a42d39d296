#pragma once

// Private to this folder: Glue's records of tables and partitions, as JSON.

#include <nlohmann/json.hpp>

#include "lakepack/catalog/glue/catalog.h"

namespace lakepack::glue {

using Json = nlohmann::json;

// Glue leaves out whatever is not set. These give null, and the empty string.
const Json& At(const Json& object, const char* name);
std::string TextAt(const Json& object, const char* name);

TableEntry TableEntryOf(const std::string& database, const Json& record);
PartitionEntry PartitionEntryOf(const Json& record);

// An update replaces a whole record, so these keep every field that can be written.
Json TableInputOf(const Json& record);
Json PartitionInputOf(const Json& record);

/// As Catalog::MovePointer has it.
void SetLocation(Json& input, const std::string& location, const std::string& origin);

Json ParquetTableInput(const std::string& name, const std::string& location,
                       const std::vector<Column>& columns, const std::vector<Column>& keys,
                       Parameters parameters);

}  // namespace lakepack::glue
