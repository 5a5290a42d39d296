#include "lakepack/catalog/glue/entries.h"

#include "lakepack/base/clock.h"
#include "lakepack/base/text.h"

namespace lakepack::glue {
namespace {

// While the location is the one under the first, the second has its origin.
constexpr const char* kImageParameter = "lakepack.image";
constexpr const char* kOriginParameter = "lakepack.origin";

Storage StorageOf(const Json& record) {
  const Json& descriptor = At(record, "StorageDescriptor");
  const Json& serde = At(descriptor, "SerdeInfo");
  Storage storage{.location = TextAt(descriptor, "Location"),
                  .input_format = TextAt(descriptor, "InputFormat"),
                  .serde = TextAt(serde, "SerializationLibrary"),
                  .is_bucketed = !At(descriptor, "BucketColumns").empty()};
  for (const Json* holder : {&descriptor, &serde, &record}) {
    for (const auto& [name, value] : At(*holder, "Parameters").items()) {
      // Spark keeps whole schemas and statistics there, for each partition too.
      constexpr size_t kLongestOfUse = 2048;
      if (value.is_string() && value.get_ref<const std::string&>().size() <= kLongestOfUse)
        storage.parameters[Lowercase(name)] = value;
    }
  }
  if (AreSameLocation(storage.Parameter(kImageParameter), storage.location))
    storage.origin = storage.Parameter(kOriginParameter);
  return storage;
}

std::vector<Column> ColumnsOf(const Json& list) {
  std::vector<Column> columns;
  for (const Json& column : list) columns.push_back({TextAt(column, "Name"), TextAt(column, "Type")});
  return columns;
}

Json ToJson(const std::vector<Column>& columns) {
  Json list = Json::array();
  for (const Column& column : columns) list.push_back({{"Name", column.name}, {"Type", column.type}});
  return list;
}

Json Only(const Json& record, std::initializer_list<const char*> names) {
  Json kept = Json::object();
  for (const char* name : names) {
    if (!At(record, name).is_null()) kept[name] = record[name];
  }
  return kept;
}

}  // namespace

const Json& At(const Json& object, const char* name) {
  static const Json null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

std::string TextAt(const Json& object, const char* name) {
  const Json& value = At(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

bool AreSameLocation(const std::string& location, const std::string& other) {
  const std::optional<ObjectUri> first = ObjectUri::Parse(location);
  const std::optional<ObjectUri> second = ObjectUri::Parse(other);
  return first && second && first->AsFolder() == second->AsFolder();
}

TableEntry TableEntryOf(const std::string& database, const Json& record) {
  return {{database, TextAt(record, "Name")},
          TextAt(record, "TableType"),
          StorageOf(record),
          ColumnsOf(At(At(record, "StorageDescriptor"), "Columns")),
          ColumnsOf(At(record, "PartitionKeys"))};
}

PartitionEntry PartitionEntryOf(const Json& record) {
  constexpr double kYear2200 = 7.3e9;
  PartitionEntry entry{.storage = StorageOf(record)};
  for (const Json& value : At(record, "Values")) entry.values.push_back(value);
  if (const Json& created = At(record, "CreationTime");
      created.is_number() && created > 0 && created < kYear2200)
    entry.created = FromEpochSeconds(created);
  return entry;
}

Json TableInputOf(const Json& record) {
  return Only(record, {"Name", "Description", "Owner", "LastAccessTime", "LastAnalyzedTime", "Retention",
                       "StorageDescriptor", "PartitionKeys", "ViewOriginalText", "ViewExpandedText",
                       "TableType", "Parameters", "TargetTable"});
}

Json PartitionInputOf(const Json& record) {
  return Only(record, {"Values", "LastAccessTime", "StorageDescriptor", "Parameters", "LastAnalyzedTime"});
}

void SetLocation(Json& input, const std::string& location, const std::string& origin) {
  Json& descriptor = input["StorageDescriptor"];
  // Spark reads its own tables from this path.
  if (AreSameLocation(TextAt(At(At(descriptor, "SerdeInfo"), "Parameters"), "path"),
                      TextAt(descriptor, "Location")))
    descriptor["SerdeInfo"]["Parameters"]["path"] = location;
  descriptor["Location"] = location;
  if (!origin.empty()) {
    input["Parameters"][kImageParameter] = location;
    input["Parameters"][kOriginParameter] = origin;
  } else if (input.contains("Parameters")) {
    input["Parameters"].erase(kImageParameter);
    input["Parameters"].erase(kOriginParameter);
  }
}

Json ParquetTableInput(const std::string& name, const std::string& location,
                       const std::vector<Column>& columns, const std::vector<Column>& keys,
                       Parameters parameters) {
  parameters.insert({{"EXTERNAL", "TRUE"}, {"classification", "parquet"}});
  const std::string hive = "org.apache.hadoop.hive.ql.io.parquet.";
  return {{"Name", name},
          {"TableType", "EXTERNAL_TABLE"},
          {"Parameters", parameters},
          {"PartitionKeys", ToJson(keys)},
          {"StorageDescriptor",
           {{"Columns", ToJson(columns)},
            {"Location", location},
            {"InputFormat", hive + "MapredParquetInputFormat"},
            {"OutputFormat", hive + "MapredParquetOutputFormat"},
            {"SerdeInfo", {{"SerializationLibrary", hive + "serde.ParquetHiveSerDe"}}}}}};
}

}  // namespace lakepack::glue
