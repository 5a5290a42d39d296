#include "tests/support/fake_glue.h"

#include <nlohmann/json.hpp>

#include "lakepack/store/uri.h"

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
    if (operation == "GetPartition") return {.body = Json{{"Partition", ReadPartition(*store)}}.dump()};
    if (operation == "GetPartitions")
      return {.body = Json{{"Partitions", Json::array({ReadPartition(*store)})}}.dump()};
    store->Put(std::string(kPartitionKey), Blob(Json::parse(request).at("PartitionInput").dump()), {});
    return {};
  };
}

std::string PointerIn(ObjectStore& store) {
  return Uri::Parse(ReadPartition(store)["StorageDescriptor"]["Location"].get<std::string>()).prefix;
}

}  // namespace lakepack::test
