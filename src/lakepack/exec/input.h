#pragma once

#include "lakepack/format/parquet/read/input_file.h"
#include "lakepack/format/text/join.h"
#include "lakepack/plan/skips.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

/// A file on its way from the store to an output.
struct Input {
  DataFile file;
  uint64_t number = 0;  ///< Among those of its fetcher.
  Blob bytes;
  Attributes attributes;
  ObjectStatus object;

  // Once it is decoded, it has one of these three.
  std::shared_ptr<const pq::InputFile> parquet;
  std::shared_ptr<const txt::Body> text;
  std::optional<SkipReason> skip;

  bool converted = false;  ///< Its `parquet` was made from text.
  txt::Remarks remarks;
  std::string cause;  ///< For a bad file.

  uint64_t rows() const { return parquet ? parquet->digest().rows : text->digest.rows; }

  /// Skips a file whose bytes are of no use without a key, or that a run which `deletes` must not take at
  /// `now`.
  void SkipIfProtected(bool deletes, Time now);

  /// Runs `read`, and marks the file as bad if that throws kBadInput.
  void Try(const std::function<void()>& read);
};

/// Fills in the bytes and attributes with one GET, and one more if it has tags, or says why it is skipped.
/// If `spool_dir` is given, the bytes go there and not to memory.
void Download(ObjectStore& store, const std::string& folder, const std::string& spool_dir, Input& input);

}  // namespace lakepack
