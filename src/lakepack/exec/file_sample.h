#pragma once

#include "lakepack/exec/input.h"
#include "lakepack/exec/text_input.h"
#include "lakepack/format/parquet/scan/footer_summary.h"

namespace lakepack {

/// What one file shows of its table, before any work is done.
struct FileSample {
  /// With no bytes. It is skipped if no file like it could be merged, or if it cannot be read.
  Input input;
  std::optional<pq::FooterSummary> footer;
  std::optional<uint64_t> kind;  ///< A hash of its physical schema or dialect, if it was read whole.

  /// False if the two could surely not share an output.
  bool MayJoin(const FileSample& other, bool ignores_required) const;

  /// Its top-level columns. They point into the footer.
  std::vector<std::string_view> columns() const;

  /// How its footer shows that a table format owns it, or empty.
  std::string OwnerShown() const;
};

/// Reads a small file whole, with a GET that a KeepingStore can keep, and of a larger one its last bytes.
/// With `joined` it also tells whether text could be joined.
FileSample SampleFile(ObjectStore& store, const std::string& folder, const DataFile& file,
                      const pq::Limits& limits, const TextReading* joined = nullptr);

/// True if the tags of the object at `key` may not be read, so that no reply says whether it has any.
bool HidesTags(ObjectStore& store, const std::string& key);

/// Takes one GET, unless the footer is large. Throws kBadInput.
pq::FooterSummary ReadSummary(ObjectStore& store, const std::string& key, const pq::Limits& limits);

}  // namespace lakepack
