#include "lakepack/commands/doctor/permissions.h"

#include <fmt/format.h>

#include "lakepack/base/clock.h"
#include "lakepack/base/error.h"

namespace lakepack {
namespace {

constexpr auto kPermissions = Check::Section::kPermissions;

Check& Try(Run& run, const Uri& folder, const std::string& action, const std::function<void()>& test,
           Checklist& list) {
  const bool of_objects = !action.starts_with("s3:ListBucket");
  return list.Run(kPermissions, fmt::format("{} on {}", action, folder.ToString()), test,
                  IamStatement{{action}, ArnOf(run, folder, of_objects)});
}

// A write may be denied for a header that it has, or for one that it lacks.
void AddHintsOnHeaders(const WriteHeaders& sent, Check& put) {
  if (!put.statement || put.statement->actions.front() != "s3:PutObject") return;
  if (!sent.acl.empty()) put.statement->actions.emplace_back("s3:PutObjectAcl");
  put.detail +=
      ". The bucket's policy may also demand a header of each write, which --sse, --sse-kms-key-id and --acl "
      "set.";
}

void MakeOptional(Check& check, std::string_view use) {
  if (check.status != Check::Status::kFailed) return;
  check.status = Check::Status::kWarning;
  check.detail = fmt::format("{}. {}", check.detail, use);
}

}  // namespace

std::string ArnOf(Run& run, const Uri& folder, bool of_objects) {
  const std::string& region = run.settings().aws.region;
  const std::string_view partition = region.starts_with("cn-")       ? "aws-cn"
                                     : region.starts_with("us-gov-") ? "aws-us-gov"
                                                                     : "aws";
  std::string arn = fmt::format("arn:{}:s3:::{}", partition, folder.bucket);
  if (!of_objects) return arn;
  arn += '/';
  // A policy reads these as wildcards and variables.
  for (const char c : folder.prefix)
    arn += std::string_view("*?$").contains(c) ? fmt::format("${{{}}}", c) : std::string(1, c);
  return arn + '*';
}

std::vector<ObjectInfo> CheckReading(Run& run, const Uri& folder, Checklist& list) {
  ObjectStore& store = run.StoreOf(folder);
  ListPage page;
  Try(
      run, folder, "s3:ListBucket",
      [&] { page = store.List({.prefix = folder.prefix, .wanted = kKeysPerRequest}); }, list);
  if (const Check& listed = list.checks.back(); listed.status == Check::Status::kFailed && !listed.statement)
    throw Error(ErrorKind::kFailed, listed.detail);
  const auto list_above = [&] {
    for (std::string_view above = folder.prefix; !above.empty();) {
      above = ParentFolder(above);
      store.List({.prefix = std::string(above), .recursive = false, .wanted = 1});
    }
  };
  MakeOptional(list.Run(kPermissions, "s3:ListBucket on the folders above it", list_above,
                        IamStatement{{"s3:ListBucket"}, ArnOf(run, folder, false)}),
               "Without it, a table format there cannot be ruled out, so compact needs --assume-plain.");
  const auto file = std::ranges::find_if(page.objects, [](const ObjectInfo& each) {
    return each.size > 0 && each.kind < ObjectKind::kArchived;
  });
  if (file == page.objects.end()) {
    list.checks.push_back(
        {kPermissions, "Reading one of your files", Check::Status::kWarning,
         "None was found under " + folder.ToString() + ". If there should be some, check the URI."});
    return page.objects;
  }
  list.Run(
      kPermissions, "Reading " + folder.UriOf(file->key),
      [&] { store.Get({.key = file->key, .range = ByteRange{0, 1}}); },
      IamStatement{{"s3:GetObject"}, ArnOf(run, folder, true)});
  return page.objects;
}

void CheckWriting(Run& run, const Uri& folder, const Uri& scratch, Checklist& list) {
  ObjectStore& store = run.StoreOf(folder);
  const auto allows = [&](const std::string& action, const std::function<void()>& test) {
    return Try(run, folder, action, test, list).status == Check::Status::kOk;
  };
  // S3 judges a request before it looks for the key, so these three need no object.
  const UploadTarget target{scratch.prefix + "probe"};
  const bool deletes = allows("s3:DeleteObject", [&] {
    if (store.Delete(std::array{Deletion{target.key}}).front() == DeleteStatus::kDenied)
      throw Error(ErrorKind::kDenied, "cannot delete " + folder.UriOf(target.key) + ": Access Denied");
  });
  allows("s3:ListBucketMultipartUploads", [&] { store.ListUploads(target); });
  allows("s3:AbortMultipartUpload", [&] {
    try {
      store.AbortUpload(target, "none");
    } catch (const Error& error) {
      // A server may find the id malformed, once it has allowed the request.
      if (error.kind() != ErrorKind::kFailed && error.kind() != ErrorKind::kUnsupported) throw;
    }
  });

  bool wrote = false;
  if (deletes) {
    wrote = allows("s3:PutObject", [&] { store.Put(target.key, Blob("probe"), {}); });
    AddHintsOnHeaders(run.settings().aws.writes, list.checks.back());
  } else {
    list.Skip(kPermissions, "s3:PutObject on " + folder.ToString(), "What it wrote could not be deleted.");
  }
  std::optional<Time> locked;
  allows("s3:GetObject", [&] { locked = store.Get({.key = target.key}).object.retained_until; });
  allows("s3:GetObjectTagging", [&] { store.GetTags(target.key); });
  if (locked) {
    list.checks.push_back(
        {kPermissions, "Deleting new files under " + folder.ToString(), Check::Status::kFailed,
         fmt::format("Object Lock retains each new object, and this probe of 5 bytes until {}. compact "
                     "leaves a file until its retention has ended, and its own state would be retained too.",
                     FormatDate(*locked))});
  } else if (wrote) {
    const auto put_tagged = [&] {
      store.Put(target.key, Blob("probe"), {}, {.tags = {{"lakepack", "doctor"}}});
    };
    MakeOptional(Try(run, folder, "s3:PutObjectTagging", put_tagged, list),
                 "Only files that have tags need it.");
  }
  if (deletes) store.Delete(std::array{Deletion{target.key}});
}

}  // namespace lakepack
