#include "lakepack/model/uri.h"

#include <fmt/format.h>

#include <cstring>
#include <filesystem>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack {
namespace {

std::string AsFolder(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path.empty() ? "" : std::string(path) + '/';
}

// An audit asks this of every key, and rfind looks at one byte at a time.
size_t StartOfName(std::string_view key) {
  const void* slash = key.empty() ? nullptr : ::memrchr(key.data(), '/', key.size());
  return slash == nullptr ? 0 : static_cast<const char*>(slash) - key.data() + 1;
}

// Hadoop has its own names for S3.
std::optional<Scheme> FindScheme(const std::string& name) {
  return kSchemeNames.Find(IsOneOf(name, {"s3a", "s3n"}) ? "s3" : name);
}

Uri ParseLocal(std::string_view text) {
  if (text.empty())
    throw Error(ErrorKind::kUsage, "the location is empty; give a folder or s3://bucket/prefix");
  std::error_code error;
  const auto path = std::filesystem::weakly_canonical(std::filesystem::absolute(text), error);
  if (error) throw Error(ErrorKind::kFailed, fmt::format("cannot resolve {}: {}", text, error.message()));
  return {Scheme::kFile, "", AsFolder(path.relative_path().native())};
}

}  // namespace

Uri Uri::Parse(std::string_view text) {
  const size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) {
    const size_t colon = text.find(':');
    const std::string start = Lowercase(text.substr(0, colon));
    Require(
        colon == std::string_view::npos || (start != "s3" && start != "s3a" && start != "glue"),
        fmt::format("{0} needs two slashes after {1}:; a local folder of that name is ./{0}", text, start));
    return ParseLocal(text);
  }
  const std::string scheme = Lowercase(text.substr(0, scheme_end));
  const std::string_view rest = text.substr(scheme_end + 3);
  Require(!HasUserInfo(text),
          "a location must not hold a user name or a password; set AWS_ACCESS_KEY_ID and "
          "AWS_SECRET_ACCESS_KEY, or name a --profile");
  const std::optional<Scheme> known = FindScheme(scheme);
  if (known == Scheme::kFile) return ParseLocal(rest);
  if (!known) {
    throw Error(ErrorKind::kUsage, fmt::format("cannot open {}; give a folder or s3://bucket/prefix", text));
  }
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  if (bucket.empty()) throw Error(ErrorKind::kUsage, fmt::format("{} names no bucket", text));
  return {*known, std::string(bucket), AsFolder(rest.substr(std::min(rest.size(), bucket.size() + 1)))};
}

std::optional<ObjectUri> ObjectUri::Parse(std::string_view text) {
  if (text.starts_with("file:/")) text.remove_prefix(5);
  if (text.starts_with('/'))
    return ObjectUri{{}, std::string(text.substr(std::min(text.find_first_not_of('/'), text.size())))};
  const size_t scheme_end = text.find("://");
  const std::optional<Scheme> scheme = FindScheme(Lowercase(text.substr(0, scheme_end)));
  if (scheme_end == std::string_view::npos || scheme.value_or(Scheme::kFile) == Scheme::kFile)
    return std::nullopt;
  text.remove_prefix(scheme_end + 3);
  const std::string_view bucket = text.substr(0, text.find('/'));
  if (bucket.empty()) return std::nullopt;
  return ObjectUri{{*scheme, std::string(bucket)},
                   std::string(text.substr(std::min(text.size(), bucket.size() + 1)))};
}

Uri ObjectUri::AsFolder() const { return store.At(lakepack::AsFolder(key)); }

std::string Uri::UriOf(std::string_view key) const {
  return local() ? fmt::format("/{}", key) : fmt::format("{}://{}/{}", kSchemeNames[scheme], bucket, key);
}

std::string Uri::ToString() const {
  std::string text = UriOf(prefix);
  if (text.size() > 1) text.pop_back();
  return text;
}

bool HasUserInfo(std::string_view url) {
  if (const size_t scheme_end = url.find("://"); scheme_end != std::string_view::npos)
    url.remove_prefix(scheme_end + 3);
  // A secret key may hold a slash, so an @ after one counts too if a colon came first.
  const std::string_view authority = url.substr(0, url.find('/'));
  return authority.contains('@') || (authority.contains(':') && url.contains('@'));
}

std::string_view ParentFolder(std::string_view key) {
  if (key.ends_with('/')) key.remove_suffix(1);
  return key.substr(0, StartOfName(key));
}

std::string_view BaseName(std::string_view key) {
  if (key.ends_with('/')) key.remove_suffix(1);
  return key.substr(StartOfName(key));
}

}  // namespace lakepack
