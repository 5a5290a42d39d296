#include "lakepack/table/change.h"

#include <fmt/format.h>

#include "lakepack/model/hive/output_name.h"

namespace lakepack {

std::string MergedName(const Change& change, size_t output, const std::string& greatest_input,
                       const std::string& id) {
  const NewFile& file = change.added[output];
  const size_t count = change.added.size();
  const std::string marked = id + change.mark;
  return OutputName(
      FlattenedName(file.named_like.empty() ? greatest_input : file.named_like),
      count == 1 ? marked : fmt::format("{}-{:0{}}", marked, output, std::to_string(count - 1).size()),
      file.codec);
}

}  // namespace lakepack
