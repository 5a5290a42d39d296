#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lakepack/base/names.h"

namespace lakepack {

/// The kind of store. Engine::Connect opens each.
enum class Scheme : uint8_t { kFile, kS3 };
inline constexpr auto kSchemeNames = NameEnum<Scheme>("file", "s3");

/// A folder in a store.
struct Uri {
  Scheme scheme = Scheme::kFile;

  /// Empty for the local file system, whose keys are absolute paths without the leading slash.
  std::string bucket;
  /// Empty for the store's root; otherwise it ends in a slash.
  std::string prefix;

  /// Reads s3://, s3a://, file:// or a local path, whose links it resolves. Throws kUsage.
  static Uri Parse(std::string_view text);

  bool local() const { return scheme == Scheme::kFile; }

  /// Another folder of the same store.
  Uri At(std::string_view folder) const { return {scheme, bucket, std::string(folder)}; }

  /// True if `other` is this folder or lies below it.
  bool Contains(const Uri& other) const {
    return scheme == other.scheme && bucket == other.bucket && other.prefix.starts_with(prefix);
  }

  /// How users spell `key` of this store.
  std::string UriOf(std::string_view key) const;

  /// How users spell this folder.
  std::string ToString() const;

  auto operator<=>(const Uri&) const = default;
};

/// An object, as a log or a catalog names it.
struct ObjectUri {
  Uri store;  ///< Its root.
  std::string key;

  /// Reads s3://, s3a://, s3n://, file: or an absolute path, and unescapes nothing.
  static std::optional<ObjectUri> Parse(std::string_view text);

  Uri AsFolder() const;
  std::string ToString() const { return store.UriOf(key); }
};

/// True if a user name or a password comes before the host. Such a URL must not be printed.
bool HasUserInfo(std::string_view url);

/// "a/b/" for both "a/b/c" and "a/b/c/".
std::string_view ParentFolder(std::string_view key);

/// "c" for both "a/b/c" and "a/b/c/".
std::string_view BaseName(std::string_view key);

/// True for an S3 Express bucket, which lists keys in no order.
constexpr bool IsDirectoryBucket(std::string_view bucket) { return bucket.ends_with("--x-s3"); }

enum class ObjectKind : uint8_t {
  kRegular,
  kTiered,      ///< In Intelligent-Tiering, which may have archived it without the listing showing that.
  kInfrequent,  ///< In a storage class that bills a small object as kLeastBilledSize.
  kArchived,    ///< In Glacier or Deep Archive: it must be restored before it can be read.
  kSpecial,     ///< A local symbolic link, pipe or device.
};

inline constexpr uint64_t kLeastBilledSize = 128 << 10;

/// For a storage class as S3 spells it.
constexpr ObjectKind KindOfStorageClass(std::string_view name) {
  if (name == "INTELLIGENT_TIERING") return ObjectKind::kTiered;
  if (name == "GLACIER" || name == "DEEP_ARCHIVE") return ObjectKind::kArchived;
  return name == "STANDARD_IA" || name == "ONEZONE_IA" || name == "GLACIER_IR" ? ObjectKind::kInfrequent
                                                                               : ObjectKind::kRegular;
}

}  // namespace lakepack
