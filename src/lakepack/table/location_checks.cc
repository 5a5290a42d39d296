#include "lakepack/table/location_checks.h"

#include <fmt/format.h>

#include <filesystem>

#include "lakepack/base/error.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/store/local/local_access.h"

namespace lakepack {

void CheckExists(const Uri& uri) {
  if (std::error_code error; uri.local() && !std::filesystem::is_directory(uri.ToString(), error)) {
    throw Error(ErrorKind::kFailed,
                fmt::format("{} is not a folder; give the folder of a table or partition", uri.ToString()));
  }
}

void CheckApart(const Uri& source, const Uri& destination) {
  // Beside a partition, in the same table, the copy would double that table's rows.
  const Uri table = source.At(TableRoot(source.prefix));
  const bool is_partition = TableRoot(source.prefix + "k=v/") == table.prefix;
  const bool same_table = is_partition && table.Contains(destination);
  if (source.Contains(destination) || destination.Contains(source) || same_table) {
    throw Error(ErrorKind::kUsage,
                fmt::format("the output {} overlaps the source {}; choose a place outside it",
                            destination.ToString(), (same_table ? table : source).ToString()));
  }
}

void CreateDestination(const Uri& source, const Uri& destination) {
  if (std::error_code error;
      source.local() && destination.local() && !std::filesystem::exists(destination.ToString(), error))
    CreateFolderLike(destination.ToString(), source.ToString());
}

}  // namespace lakepack
