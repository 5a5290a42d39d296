#include "tests/support/fake_glue.h"

#include <nlohmann/json.hpp>

#include "lakepack/model/uri.h"

namespace lakepack::test {
namespace {

using Json = nlohmann::json;

Json ReadPartition(ObjectStore& store) {
  const GetResult stored = store.Get({.key = std::string(kPartitionKey)});
  return Json::parse(stored.status == GetStatus::kOk
                         ? stored.body.ToString()
                         : R"({"Values": ["1"], "StorageDescriptor": {"Location": "s3://lake/t/day=1"}})");
}

}  // namespace

GlueService FakeGlue(std::shared_ptr<ObjectStore> store) {
  return [store = std::move(store)](std::string_view operation, const std::string& request) -> GlueReply {
    if (operation == "GetTable") {
      return {.body = R"({"Table": {"Name": "t", "PartitionKeys": [{"Name": "day", "Type": "int"}],
                                    "StorageDescriptor": {"Location": "s3://lake/t"}}})"};
    }
    if (operation == "GetPartition") {
      const Json partition = ReadPartition(*store);
      if (partition.is_null()) return {.status = GlueReply::Status::kNotFound};
      return {.body = Json{{"Partition", partition}}.dump()};
    }
    if (operation == "GetPartitions") {
      const Json partition = ReadPartition(*store);
      return {
          .body =
              Json{{"Partitions", partition.is_null() ? Json::array() : Json::array({partition})}}.dump()};
    }
    if (operation == "BatchDeletePartition") {
      store->Put(std::string(kPartitionKey), Blob("null"), {});
      return {};
    }
    store->Put(std::string(kPartitionKey), Blob(Json::parse(request).at("PartitionInput").dump()), {});
    return {};
  };
}

std::string PointerIn(ObjectStore& store) {
  const Json partition = ReadPartition(store);
  return partition.is_null()
             ? ""
             : Uri::Parse(partition["StorageDescriptor"]["Location"].get<std::string>()).prefix;
}

}  // namespace lakepack::test
