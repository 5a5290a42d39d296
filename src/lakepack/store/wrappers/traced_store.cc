#include "lakepack/store/wrappers/traced_store.h"

#include <fmt/format.h>

#include "lakepack/base/names.h"
#include "lakepack/base/text.h"
#include "lakepack/base/units.h"

namespace lakepack {
namespace {

std::string Outcome(const ListPage& page) {
  return Counted(page.objects.size() + page.folders.size(), "key") +
         (page.next_token.empty() ? "" : " and more");
}

std::string Outcome(const GetResult& result) {
  const auto refusals = NameEnum<GetStatus>("", "missing", "changed", "archived");
  return result.status == GetStatus::kOk ? Counted(result.body.size(), "byte")
                                         : std::string(refusals[result.status]);
}

std::string Outcome(const std::optional<std::string>& etag) { return etag ? "done" : "the condition failed"; }

std::string Outcome(CompleteStatus status) {
  return std::string(NameEnum<CompleteStatus>("done", "the key exists", "the upload has gone")[status]);
}

std::string Outcome(const std::vector<DeleteStatus>& statuses) {
  return FormatCount(std::ranges::count(statuses, DeleteStatus::kGone)) + " gone";
}

std::string Outcome(const auto& /*result*/) { return "done"; }

}  // namespace

template <typename Send>
auto TracedStore::Trace(std::string_view verb, std::string_view key, std::string_view detail, Send send) {
  const Time start = clock_.Now();
  const auto report = [&](std::string_view outcome) {
    tracer_(
        Printable(fmt::format("{} {}{}{} -> {} in {}", verb, bucket_.UriOf(key), detail.empty() ? "" : " ",
                              detail, outcome, FormatDuration(clock_.Now() - start))));
  };
  try {
    auto result = send();
    report(Outcome(result));
    return result;
  } catch (const std::exception& error) {
    report(fmt::format("failed ({})", error.what()));
    throw;
  }
}

ListPage TracedStore::List(const ListRequest& request) {
  std::string detail = request.recursive ? "recursive" : "one level";
  if (!request.token.empty() || !request.start_after.empty())
    detail += request.token.empty() ? ", after " + request.start_after : ", next page";
  return Trace("LIST", request.prefix, detail, [&] { return inner()->List(request); });
}

GetResult TracedStore::Get(const GetRequest& request) {
  return Trace("GET", request.key, request.range ? request.range->ToString() : "",
               [&] { return inner()->Get(request); });
}

std::map<std::string, std::string> TracedStore::GetTags(const std::string& key) {
  return Trace("GET", key, "tags", [&] { return inner()->GetTags(key); });
}

Acl TracedStore::GetAcl(const std::string& key) {
  return Trace("GET", key, "ACL", [&] { return inner()->GetAcl(key); });
}

std::optional<std::string> TracedStore::Put(const std::string& key, const Blob& body,
                                            const Precondition& when, const Attributes& attributes) {
  return Trace("PUT", key, Counted(body.size(), "byte"),
               [&] { return inner()->Put(key, body, when, attributes); });
}

std::string TracedStore::BeginUpload(const UploadTarget& target, const Attributes& attributes) {
  return Trace("PUT", target.key, "begin upload", [&] { return inner()->BeginUpload(target, attributes); });
}

UploadedPart TracedStore::UploadPart(const Upload& upload, int number, const Blob& body) {
  return Trace("PUT", upload.target.key, fmt::format("part {}, {}", number, Counted(body.size(), "byte")),
               [&] { return inner()->UploadPart(upload, number, body); });
}

CompleteStatus TracedStore::CompleteUpload(const Upload& upload, const Precondition& when) {
  return Trace("PUT", upload.target.key, "complete upload",
               [&] { return inner()->CompleteUpload(upload, when); });
}

void TracedStore::AbortUpload(const UploadTarget& target, const std::string& id) {
  Trace("DELETE", target.key, "upload", [&] {
    inner()->AbortUpload(target, id);
    return true;
  });
}

std::vector<std::string> TracedStore::ListUploads(const UploadTarget& target) {
  return Trace("LIST", target.key, "uploads", [&] { return inner()->ListUploads(target); });
}

std::vector<DeleteStatus> TracedStore::Delete(std::span<const Deletion> deletions) {
  if (deletions.empty()) return {};
  return Trace("DELETE", deletions.front().key,
               deletions.size() == 1 ? "" : fmt::format("and {} more", FormatCount(deletions.size() - 1)),
               [&] { return inner()->Delete(deletions); });
}

std::optional<std::vector<BucketRule>> TracedStore::GetRules(BucketSetting setting) {
  return Trace("GET", "", kBucketSettingNames[setting], [&] { return inner()->GetRules(setting); });
}

}  // namespace lakepack
