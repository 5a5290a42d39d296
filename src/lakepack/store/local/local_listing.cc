#include "lakepack/store/local/local_listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "lakepack/base/error.h"

namespace lakepack {
namespace {

// Each page reads its folders' names again, so pages are large.
constexpr size_t kLargestPage = 50'000;

Time ModifiedAt(const struct stat& status) {
  return Time(std::chrono::seconds(status.st_mtim.tv_sec) + Duration(status.st_mtim.tv_nsec));
}

class Walk {
 public:
  explicit Walk(const ListRequest& request)
      : request_(request),
        after_(std::max(request.start_after, request.token)),
        room_(std::min(request.wanted, kLargestPage)) {}

  ListPage Run() && {
    const size_t name_start = request_.prefix.rfind('/') + 1;
    Visit(request_.prefix.substr(0, name_start), request_.prefix.substr(name_start));
    return std::move(page_);
  }

 private:
  struct CloseFolder {
    void operator()(DIR* folder) const { ::closedir(folder); }
  };

  // Returns false if the folder holds nothing.
  bool Visit(const std::string& folder, std::string_view name_prefix) {
    const std::string path = '/' + folder;
    const std::unique_ptr<DIR, CloseFolder> handle(::opendir(path.c_str()));
    if (!handle) {
      // Only root may read a file system's lost+found, and it is no part of any table.
      if (errno == ENOENT || errno == ENOTDIR || path.ends_with("/lost+found/")) return true;
      ThrowErrno("list", path);
    }
    std::vector<std::string> names = ReadNames(handle.get(), path, name_prefix);
    const bool empty = names.empty();
    if (after_.starts_with(folder)) {
      const std::string_view passed = std::string_view(after_).substr(folder.size());
      std::erase_if(names,
                    [&](const std::string& name) { return name < passed && !passed.starts_with(name); });
    }
    std::ranges::sort(names);
    for (const std::string& name : names) {
      if (!page_.next_token.empty()) break;
      std::string key = folder + name;
      if (!name.ends_with('/')) {
        if (key > after_) AddFile(::dirfd(handle.get()), name, std::move(key));
      } else if (!request_.recursive) {
        if (key > after_ && Admit(key)) page_.folders.push_back(std::move(key));
      } else if (key > after_ || after_.starts_with(key)) {
        if (!Visit(key, "") && key > after_ && Admit(key)) page_.objects.push_back({.key = std::move(key)});
      }
    }
    return !empty;
  }

  // With a slash after each folder's name, so that it sorts as its keys do.
  static std::vector<std::string> ReadNames(DIR* folder, const std::string& path, std::string_view prefix) {
    std::vector<std::string> names;
    while (true) {
      errno = 0;
      const dirent* entry = ::readdir(folder);
      if (entry == nullptr) break;
      std::string name = entry->d_name;
      if (name == "." || name == ".." || !name.starts_with(prefix)) continue;
      struct stat status{};
      if (entry->d_type == DT_UNKNOWN) ::fstatat(::dirfd(folder), name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
      if (entry->d_type == DT_DIR || S_ISDIR(status.st_mode)) name += '/';
      names.push_back(std::move(name));
    }
    if (errno != 0) ThrowErrno("list", path);
    return names;
  }

  void AddFile(int folder, const std::string& name, std::string key) {
    struct stat status{};
    if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno == ENOENT) return;
      ThrowErrno("examine", '/' + key);
    }
    if (!Admit(key)) return;
    page_.objects.push_back({.key = std::move(key),
                             .etag = LocalEtag(status),
                             .size = static_cast<uint64_t>(status.st_size),
                             .modified = ModifiedAt(status),
                             .kind = S_ISREG(status.st_mode) ? ObjectKind::kRegular : ObjectKind::kSpecial});
  }

  // Ends the page if it has no room for `key`.
  bool Admit(const std::string& key) {
    if (room_ == 0) {
      page_.next_token = last_;
      return false;
    }
    if (--room_ == 0) last_ = key;
    return true;
  }

  const ListRequest& request_;
  const std::string after_;
  size_t room_;
  std::string last_;
  ListPage page_;
};

}  // namespace

ListPage ListLocal(const ListRequest& request) { return Walk(request).Run(); }

std::string LocalEtag(const struct stat& status) {
  return fmt::format("{:x}-{:x}-{:x}", status.st_ino, status.st_size,
                     ModifiedAt(status).time_since_epoch().count());
}

}  // namespace lakepack
