#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lakepack {

/// An open file or folder. All I/O is positional, so threads can share one. Failures throw, naming it.
class File {
 public:
  /// Nothing if the path does not exist.
  static std::optional<File> OpenIfPresent(const std::string& path, int flags, mode_t mode = 0666);
  static File Open(const std::string& path, int flags, mode_t mode = 0666);

  /// A file with no name in `folder`, which is created if need be. It cannot outlive the process.
  static std::shared_ptr<File> Temporary(const std::string& folder);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  struct stat Stat() const;

  /// Fills `out`. Returns false if the file ends first.
  [[nodiscard]] bool TryReadAt(uint64_t offset, std::span<char> out) const;
  void ReadAt(uint64_t offset, std::span<char> out) const;
  void WriteAt(uint64_t offset, std::string_view bytes) const;

  /// Starts writing a range to the disk without waiting, so that a later Sync has less to do.
  void StartWriteback(uint64_t offset, uint64_t size) const;
  void Sync() const;

  /// Waits for an exclusive lock, which other processes see and which closing releases.
  void Lock() const;
  /// The same, but returns false if another has it.
  [[nodiscard]] bool TryLock() const;

  /// Gives a temporary file the name `path`. Returns false, with errno set, where that cannot be done.
  [[nodiscard]] bool TryLinkAs(const std::string& path) const;

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

/// Creates `folder` and its missing parents, durably.
void CreateFolders(const std::string& folder);

/// The folder that holds an absolute path.
std::string ParentPath(std::string_view path);

}  // namespace lakepack
