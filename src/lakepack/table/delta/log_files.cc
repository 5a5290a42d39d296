#include "lakepack/table/delta/log_files.h"

#include "lakepack/base/text.h"
#include "lakepack/model/uri.h"

namespace lakepack::delta {
namespace {

// The pieces between the dots of a name that begins with a version, or none.
std::vector<std::string_view> PiecesOf(const ObjectInfo& file) {
  std::vector<std::string_view> pieces = Split(BaseName(file.key), '.');
  if (pieces[0].size() != 20 || !IsDigits(pieces[0]) || !pieces[0].starts_with("00")) pieces.clear();
  return pieces;
}

int64_t NumberIn(std::string_view digits) { return std::stoll(std::string(digits)); }

bool IsPartNumber(std::string_view piece) { return piece.size() == 10 && IsDigits(piece); }

}  // namespace

Checkpoint NewestCheckpoint(std::span<const ObjectInfo> listed) {
  Checkpoint newest;
  std::map<std::pair<int64_t, int64_t>, std::vector<ObjectInfo>> partial;  // By version and count of parts.
  for (const ObjectInfo& file : listed) {
    const std::vector<std::string_view> name = PiecesOf(file);
    if (name.size() < 3 || name[1] != "checkpoint" || file.size == 0) continue;
    const int64_t version = NumberIn(name[0]);
    const bool is_parquet = name.back() == "parquet";
    if ((name.size() == 3 && is_parquet) ||
        (name.size() == 4 && IsUuid(name[2]) && (is_parquet || name.back() == "json"))) {
      newest = {version, {file}};
    } else if (name.size() == 5 && is_parquet && IsPartNumber(name[2]) && IsPartNumber(name[3]) &&
               NumberIn(name[2]) > 0 && name[2] <= name[3]) {
      std::vector<ObjectInfo>& parts = partial[{version, NumberIn(name[3])}];
      parts.push_back(file);
      if (std::ssize(parts) == NumberIn(name[3])) newest = {version, parts};
    }
  }
  return newest;
}

std::optional<std::vector<ObjectInfo>> CommitsAfter(std::span<const ObjectInfo> listed, int64_t version) {
  std::vector<ObjectInfo> commits;
  for (const ObjectInfo& file : listed) {
    const std::vector<std::string_view> name = PiecesOf(file);
    if (name.size() != 2 || name[1] != "json" || NumberIn(name[0]) <= version) continue;
    if (NumberIn(name[0]) != version + 1 + std::ssize(commits)) return std::nullopt;
    commits.push_back(file);
  }
  return commits;
}

}  // namespace lakepack::delta
