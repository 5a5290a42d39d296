#include "lakepack/store/local/local_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <set>

#include "lakepack/base/bytes/checksum.h"
#include "lakepack/base/error.h"
#include "lakepack/base/random.h"
#include "lakepack/model/uri.h"
#include "lakepack/store/local/local_access.h"
#include "lakepack/store/local/local_listing.h"
#include "lakepack/store/transfer.h"

namespace lakepack {
namespace {

std::string PathOf(const std::string& key) { return '/' + key; }

File OpenFolder(const std::string& path) {
  CreateFolders(path);
  return File::Open(path, O_RDONLY | O_DIRECTORY);
}

std::optional<struct stat> StatIfPresent(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT && errno != ENOTDIR) ThrowErrno("examine", path);
  return std::nullopt;
}

void RemoveIfPresent(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) ThrowErrno("delete", path);
}

// An inode can be reused within one tick of the file system's clock, which would repeat an old ETag.
void MakeNewerThan(const File& file, const struct stat& old) {
  const auto age = [](const struct stat& status) {
    return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  };
  for (const timespec time :
       {timespec{old.st_mtim.tv_sec, std::min(old.st_mtim.tv_nsec + 1000, 999'999'999L)},
        timespec{old.st_mtim.tv_sec + 2, 0}}) {
    if (age(file.Stat()) > age(old)) return;
    if (::futimens(file.descriptor(), std::array{time, time}.data()) != 0) ThrowErrno("date", file.name());
  }
}

std::string UploadNamePrefix(const UploadTarget& target) {
  return fmt::format("_upload-{:016x}-", StableHash(target.key));
}

std::string UploadPath(const UploadTarget& target, const std::string& id) {
  return PathOf(target.scratch + id);
}

// Moves a file, and returns 0 or the errno. Some network file systems refuse RENAME_NOREPLACE.
int Move(const std::string& from, const std::string& to, bool replace) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), replace ? 0 : RENAME_NOREPLACE) == 0)
    return 0;
  if (errno != EINVAL || ::link(from.c_str(), to.c_str()) != 0) return errno;
  RemoveIfPresent(from);
  return 0;
}

// The same between file systems. The copy has no name until it is whole.
int MoveAcross(const std::string& from, const std::string& to) {
  const auto source = std::make_shared<File>(File::Open(from, O_RDONLY));
  const struct stat status = source->Stat();
  const std::shared_ptr<File> copy = File::Temporary(ParentPath(to));
  Blob(source, status.st_size).WriteTo(*copy, 0);
  SetAccess(*copy, AccessOf(*source, status));
  copy->Sync();
  if (!copy->TryLinkAs(to)) return errno;
  RemoveIfPresent(from);
  return 0;
}

DeleteStatus DeleteOne(const Deletion& deletion) {
  const std::string path = PathOf(deletion.key);
  const std::optional<struct stat> status = StatIfPresent(path);
  if (status && !deletion.if_match.empty() && LocalEtag(*status) != deletion.if_match)
    return DeleteStatus::kChanged;
  // As on S3, deleting a missing key still tells whether deleting is allowed.
  const int result = status ? ::unlink(path.c_str()) : ::access(ParentPath(path).c_str(), W_OK);
  if (result == 0 || errno == ENOENT) return DeleteStatus::kGone;
  if (errno != EACCES && errno != EPERM && errno != EROFS) ThrowErrno("delete", path);
  return DeleteStatus::kDenied;
}

}  // namespace

File LocalStore::LockFolder(const std::string& path) const {
  File folder = OpenFolder(path);
  for (Duration waited{}; !folder.TryLock();) {
    if (stop_ != nullptr && waited >= Stop::kShortSilence / 2 && stop_->ends_waiting())
      throw Error(ErrorKind::kRetry,
                  fmt::format("stopped waiting for the lock of {}, which another process has", path));
    const Duration pause =
        std::clamp<Duration>(waited / 4, std::chrono::microseconds(50), std::chrono::milliseconds(50));
    SystemClock().Sleep(pause);
    waited += pause;
  }
  return folder;
}

ListPage LocalStore::List(const ListRequest& request) { return ListLocal(request); }

GetResult LocalStore::Get(const GetRequest& request) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  std::optional<File> file = File::OpenIfPresent(PathOf(request.key), O_RDONLY | O_NONBLOCK);
  if (!file) return {.status = GetStatus::kMissing};
  const struct stat status = file->Stat();
  GetResult result{.etag = LocalEtag(status), .attributes = AccessOf(*file, status)};
  if (!request.if_match.empty() && request.if_match != result.etag) return {.status = GetStatus::kChanged};

  if (!S_ISREG(status.st_mode)) ThrowBadInput("it is not a regular file");
  const auto [start, size] = request.range.value_or({0, UINT64_MAX}).Within(status.st_size);
  if (request.temp_dir.empty()) {
    Buffer bytes;
    if (!file->TryReadAt(start, {bytes.Extend(size), size})) return {.status = GetStatus::kChanged};
    result.body = Blob(std::move(bytes));
  } else {
    const auto source = std::make_shared<File>(std::move(*file));
    const std::shared_ptr<File> copy = File::Temporary(request.temp_dir);
    Blob(source, status.st_size).Slice(start, size).WriteTo(*copy, 0);
    if (LocalEtag(source->Stat()) != result.etag) return {.status = GetStatus::kChanged};
    result.body = Blob(copy, size);
  }
  return result;
}

std::optional<std::string> LocalStore::Put(const std::string& key, const Blob& body, const Precondition& when,
                                           const Attributes& attributes) {
  const std::string path = PathOf(key);
  const File folder = LockFolder(ParentPath(path));
  const std::optional<struct stat> old = StatIfPresent(path);
  if (when.if_absent && old) return std::nullopt;
  if (!when.if_match.empty() && (!old || LocalEtag(*old) != when.if_match)) return std::nullopt;

  // The lock makes one name enough for each host, and its next write replaces what a crash leaves of it.
  const std::string draft =
      fmt::format("{}/.lakepack-draft-{:08x}", folder.name(), StableHash(HostName()) >> 32);
  RemoveIfPresent(draft);
  const File file = File::Open(draft, O_WRONLY | O_CREAT | O_EXCL);
  SetAccess(file, attributes);
  body.WriteTo(file, 0);
  if (old) MakeNewerThan(file, *old);
  file.Sync();
  // The lock keeps out only lakepack. In a Delta log, other programs race for the same name.
  if (errno = Move(draft, path, !when.if_absent); errno != 0) {
    if (errno != EEXIST) ThrowErrno("write", path);
    RemoveIfPresent(draft);
    return std::nullopt;
  }
  folder.Sync();
  return LocalEtag(file.Stat());
}

std::string LocalStore::BeginUpload(const UploadTarget& target, const Attributes& attributes) {
  std::string id = UploadNamePrefix(target) + Random().Id(16);
  CreateFolders(PathOf(target.scratch));
  const File file = File::Open(UploadPath(target, id), O_WRONLY | O_CREAT | O_EXCL);
  SetAccess(file, attributes);
  return id;
}

UploadedPart LocalStore::UploadPart(const Upload& upload, int number, const Blob& body) {
  if (number != 1) throw Error(ErrorKind::kFailed, "a local upload has one part");
  const std::string path = UploadPath(upload.target, upload.id);
  const File* wal = body.whole_file();
  const bool same_disk = wal != nullptr && wal->Stat().st_dev == OpenFolder(ParentPath(path)).Stat().st_dev;
  if (same_disk) wal->Sync();  // The slow part, kept out of the lock.

  const File folder = LockFolder(ParentPath(path));
  const std::optional<Attributes> access =
      File::OpenIfPresent(path, O_RDONLY).transform([](const File& empty) {
        return AccessOf(empty, empty.Stat());
      });
  if (!access) throw Error(ErrorKind::kFailed, "the upload of " + PathOf(upload.target.key) + " was aborted");
  RemoveIfPresent(path);
  const auto finish = [&](const File& file) {
    SetAccess(file, *access);
    file.Sync();
    folder.Sync();
  };
  if (same_disk && wal->Stat().st_nlink == 0 && wal->TryLinkAs(path)) {
    finish(*wal);
  } else {
    const File copy = File::Open(path, O_WRONLY | O_CREAT | O_EXCL);
    SetAccess(copy, *access);
    body.WriteTo(copy, 0);
    finish(copy);
  }
  return {.etag = "1"};
}

CompleteStatus LocalStore::CompleteUpload(const Upload& upload, const Precondition& when) {
  const std::string from = UploadPath(upload.target, upload.id);
  const std::string to = PathOf(upload.target.key);
  const File scratch = LockFolder(ParentPath(from));
  if (!StatIfPresent(from)) return CompleteStatus::kUploadGone;
  const File folder = OpenFolder(ParentPath(to));
  int failure = Move(from, to, !when.if_absent);
  if (failure == EXDEV) failure = MoveAcross(from, to);
  if (failure != 0 && failure != EEXIST) {
    errno = failure;
    ThrowErrno("write", to);
  }
  folder.Sync();
  scratch.Sync();
  return failure == 0 ? CompleteStatus::kCompleted : CompleteStatus::kKeyExists;
}

void LocalStore::AbortUpload(const UploadTarget& target, const std::string& id) {
  const File scratch = LockFolder(PathOf(target.scratch));
  RemoveIfPresent(UploadPath(target, id));
  scratch.Sync();
}

std::vector<std::string> LocalStore::ListUploads(const UploadTarget& target) {
  const File scratch = LockFolder(PathOf(target.scratch));
  std::vector<std::string> ids = ListKeys(*this, target.scratch + UploadNamePrefix(target));
  for (std::string& id : ids) id.erase(0, target.scratch.size());
  return ids;
}

std::vector<DeleteStatus> LocalStore::Delete(std::span<const Deletion> deletions) {
  std::set<std::string_view> folders;
  for (const Deletion& deletion : deletions) folders.insert(ParentFolder(deletion.key));
  const auto sync_folders = [&] {
    for (const std::string_view folder : folders) {
      if (const auto handle = File::OpenIfPresent(PathOf(std::string(folder)), O_RDONLY)) handle->Sync();
    }
  };
  // A process that died may have moved an output in without syncing. That must reach the disk first.
  sync_folders();
  std::vector<DeleteStatus> results;
  for (const Deletion& deletion : deletions) results.push_back(DeleteOne(deletion));
  sync_folders();
  return results;
}

}  // namespace lakepack
