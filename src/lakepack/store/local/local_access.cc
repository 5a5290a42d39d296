#include "lakepack/store/local/local_access.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <utility>

#include "lakepack/base/error.h"

namespace lakepack {

namespace {

constexpr const char* kAclAttribute = "system.posix_acl_access";

}  // namespace

Attributes AccessOf(const File& file, const struct stat& status) {
  Attributes attributes{.ownership = Ownership{status.st_mode & 0777, status.st_uid, status.st_gid}};
  std::vector<uint8_t> acl(std::max<ssize_t>(::fgetxattr(file.descriptor(), kAclAttribute, nullptr, 0), 0));
  if (acl.empty()) return attributes;
  if (::fgetxattr(file.descriptor(), kAclAttribute, acl.data(), acl.size()) != std::ssize(acl))
    ThrowErrno("read the ACL of", file.name());
  attributes.acl[kAclAttribute] = fmt::format("{:02x}", fmt::join(acl, ""));
  return attributes;
}

void SetAccess(const File& file, const Attributes& attributes) {
  const std::optional<Ownership>& ownership = attributes.ownership;
  if (!ownership) return;
  // Only root may give a file away. Anyone else keeps it, in the inputs' group if they belong to it.
  if (::fchown(file.descriptor(), ownership->user, ownership->group) != 0) {
    std::ignore = ::fchown(file.descriptor(), static_cast<uid_t>(-1), ownership->group);
  }
  // Its folder may have given it a default ACL.
  ::fremovexattr(file.descriptor(), kAclAttribute);
  if (::fchmod(file.descriptor(), ownership->mode) != 0) ThrowErrno("set the mode of", file.name());
  const auto hex = attributes.acl.find(kAclAttribute);
  if (hex == attributes.acl.end()) return;
  std::vector<uint8_t> acl;
  for (size_t at = 0; at < hex->second.size(); at += 2)
    acl.push_back(std::stoul(hex->second.substr(at, 2), nullptr, 16));
  if (::fsetxattr(file.descriptor(), kAclAttribute, acl.data(), acl.size(), 0) != 0)
    ThrowErrno("set the ACL of", file.name());
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0) ThrowErrno("read", "the name of this host");
  return name.data();
}

bool IsOnNetworkFileSystem(const std::string& path) {
  constexpr uint32_t kCifs = 0xFF53'4D42;
  constexpr uint32_t kSmb2 = 0xFE53'4D42;
  struct statfs status{};
  if (::statfs(path.c_str(), &status) != 0) return path != "/" && IsOnNetworkFileSystem(ParentPath(path));
  const auto type = static_cast<uint32_t>(status.f_type);
  return type == NFS_SUPER_MAGIC || type == kCifs || type == kSmb2;
}

std::string ReasonCannotDelete(const std::vector<std::string>& paths) {
  const uid_t user = ::geteuid();
  std::string parent;
  struct statx folder{};
  for (const std::string& path : paths) {
    const auto because = [&](const char* cause) { return "may not delete " + path + ", since " + cause; };
    if (std::exchange(parent, ParentPath(path)) != parent) {
      if (::statx(AT_FDCWD, parent.c_str(), 0, STATX_UID | STATX_MODE, &folder) != 0) folder = {};
      if (::faccessat(AT_FDCWD, parent.c_str(), W_OK, AT_EACCESS) != 0 && errno != ENOENT)
        return because("its folder may not be written");
    }
    struct statx file{};
    if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_UID, &file) != 0) continue;
    if (((file.stx_attributes | folder.stx_attributes) & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND)) != 0)
      return because("it or its folder is immutable or append-only");
    if ((folder.stx_mode & S_ISVTX) != 0 && user != 0 && folder.stx_uid != user && file.stx_uid != user)
      return because("its folder is sticky and another user owns it");
  }
  return {};
}

void CreateFolderLike(const std::string& folder, const std::string& model) {
  struct stat wanted{};
  if (::stat(model.c_str(), &wanted) != 0) return;
  // lakepack replaces its own records, which in a sticky folder only their first writer could.
  mode_t mode = (wanted.st_mode & (S_IRWXG | S_IRWXO | S_ISGID)) | S_IRWXU;
  for (std::string above = model; above != "/";) {
    above = ParentPath(above);
    struct stat gate{};
    // A folder above both keeps the same people out of both.
    if (folder.starts_with(above + '/') || ::stat(above.c_str(), &gate) != 0) break;
    if ((gate.st_mode & S_IXOTH) != 0) continue;
    mode &= (gate.st_mode & S_IXGRP) != 0 && gate.st_gid == wanted.st_gid ? ~S_IRWXO : ~(S_IRWXO | S_IRWXG);
  }
  CreateFolders(folder);
  // Its own group may be another one than the model's, and then gets no more than anyone does.
  if (::chown(folder.c_str(), wanted.st_uid, wanted.st_gid) != 0 &&
      ::chown(folder.c_str(), static_cast<uid_t>(-1), wanted.st_gid) != 0)
    mode = (mode & ~S_IRWXG) | ((mode & S_IRWXO) << 3);
  if (::chmod(folder.c_str(), mode) != 0 && errno != EPERM) ThrowErrno("set the mode of", folder);
}

bool DifferInAccess(const std::string& first, const std::string& second) {
  struct stat one{};
  struct stat other{};
  return ::stat(first.c_str(), &one) == 0 && ::stat(second.c_str(), &other) == 0 &&
         (one.st_mode != other.st_mode || one.st_gid != other.st_gid);
}

}  // namespace lakepack
