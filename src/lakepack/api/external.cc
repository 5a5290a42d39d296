#include "lakepack/api/external.h"

#include <nlohmann/json.hpp>

#include "lakepack/api/planned_run.h"
#include "lakepack/table/iceberg/external_table.h"

namespace lakepack {
namespace {

using Json = nlohmann::json;

constexpr auto kOutcomeNames = NameEnum<Verdict::Outcome>("committed", "refused", "unknown");

ObjectUri UriOf(const std::string& text, const std::optional<Uri>& root = {}) {
  const std::optional<ObjectUri> uri = ObjectUri::Parse(text);
  if (uri && (!root || root->local() || !uri->bucket.empty())) return *uri;
  throw Error(ErrorKind::kFailed,
              "cannot reach " + text + ", which is neither on S3 nor beside a local table");
}

std::vector<Verdict> Publish(const ExternalRequest& request, std::span<const Replacement> replacements) {
  Json list = Json::array();
  for (const Replacement& replacement : replacements) {
    Json& entry = list.emplace_back(Json{{"removed", Json::array()}, {"added", Json::array()}});
    for (const SourceFile& source : replacement.removed)
      entry["removed"].push_back({{"uri", source.file.elsewhere}, {"rows", source.rows}});
    for (const Replacement::Output& output : replacement.added)
      entry["added"].push_back(
          {{"uri", output.uri.ToString()}, {"size", output.size}, {"rows", output.rows}});
  }
  std::vector<Verdict> verdicts;
  for (const Json& verdict : Json::parse(request.publish(list.dump())))
    verdicts.push_back(
        {kOutcomeNames.Find(verdict.at("outcome").get<std::string>()).value(), verdict.at("detail")});
  return verdicts;
}

AwsSettings::Keys KeysOf(const Json& keys) {
  AwsSettings::Keys read{keys.at("id"), keys.at("secret"), keys.at("token")};
  if (const Json& expires = keys.at("expires_ms"); !expires.is_null())
    read.expires = Time(std::chrono::milliseconds(expires.get<int64_t>()));
  return read;
}

// Fills in the session's way to the store, where its own settings are silent.
void AddStore(const Json& store, const std::function<std::string()>& vend_keys, AwsSettings& aws) {
  if (aws.endpoint_url.empty()) aws.endpoint_url = store.at("endpoint");
  if (aws.region.empty()) aws.region = store.at("region");
  if (!aws.profile.empty()) return;
  aws.profile = store.at("profile");
  aws.role_arn = store.at("role_arn");
  aws.role_session_name = store.at("role_session_name");
  if (store.at("keys").at("id").get<std::string>().empty()) return;
  aws.vended_keys = [vend_keys, first = std::optional(KeysOf(store.at("keys")))] mutable {
    return first ? *std::exchange(first, {}) : KeysOf(Json::parse(vend_keys()));
  };
}

}  // namespace

Address AddressOf(const ExternalRequest& request, AwsSettings& aws) {
  const Json given = Json::parse(request.facts);
  AddStore(given.at("store"), request.vend_keys, aws);

  auto facts = std::make_shared<ExternalTableFacts>(given.at("name"));
  facts->root = UriOf(given.at("location")).AsFolder();
  facts->format = {facts->root.prefix, given.at("kind"), "",
                   given.at("advice"), Claim::kFormat,   /*is_counted_exactly=*/true};
  for (const Json& key : given.at("keys")) facts->keys.push_back({.name = key});
  for (const Json& entry : given.at("partitions")) {
    Partition& partition = facts->partitions.emplace_back(entry.at("path").get<std::string>());
    partition.location = UriOf(entry.at("location"), facts->root).AsFolder();
    for (const Json& file : entry.at("files")) {
      const ObjectUri uri = UriOf(file.at("uri"), facts->root);
      partition.files.push_back(
          {.name = std::string(BaseName(uri.key)),
           .size = file.at("size"),
           .modified = Time(std::chrono::milliseconds(file.at("added_ms").get<int64_t>())),
           .has_deletes = file.at("has_deletes"),
           .elsewhere = uri.ToString()});
    }
  }
  facts->publish = std::bind_front(Publish, ExternalRequest{.publish = request.publish});
  return facts;
}

void PutExternal(const ClientSettings& settings, const ExternalRequest& store, const std::string& uri,
                 std::string_view bytes) {
  Settings own = Resolve<Settings>(settings);
  AddStore(Json::parse(store.facts), store.vend_keys, own.run.aws);
  Run run = own.Start();
  const ObjectUri object = UriOf(uri);
  run.StoreOf({object.bucket}).Put(object.key, Blob(bytes), {});
}

}  // namespace lakepack
