#pragma once

#include "lakepack/exec/input.h"
#include "lakepack/exec/text_input.h"
#include "lakepack/exec/verifier.h"
#include "lakepack/format/parquet/unifier.h"
#include "lakepack/format/text/converter.h"

namespace lakepack {

/// Recognises downloaded files by their content, and reads each to its end. Thread-safe.
class InputDecoder {
 public:
  struct Settings {
    TextReading text;
    bool split_records = false;
    bool converts = false;
    const txt::Converter* converter = nullptr;  ///< Null if no text had a column to convert.
  };

  /// What differs between partitions.
  struct Place {
    const Uri& folder;
    const std::string& spool_dir;
    const pq::Unifier* unifier = nullptr;
  };

  InputDecoder(Settings settings, Verifier& verifier, const pq::Workspace& workspace)
      : settings_(std::move(settings)), verifier_(verifier), workspace_(workspace) {}

  /// What is decoded stays in memory if it fits in `keep_bytes`.
  void Decode(const Place& place, uint64_t keep_bytes, Input& input);

  /// From its footer alone. Null unless it is Parquet that may be merged.
  std::shared_ptr<const pq::Shape> ShapeOf(Input& input);

 private:
  std::optional<pq::Footer> ReadFooter(Input& input, Buffer& scratch) const;
  void DecodeParquet(const Place& place, const pq::Footer& footer, uint64_t keep_bytes, Input& input);
  void DecodeText(const Place& place, uint64_t keep_bytes, Input& input);
  txt::Converter::Result Convert(txt::Reader& reader, SpillWriter out, const Input& input) const;
  void AcceptConverted(const Blob& scratch, uint64_t keep_bytes, Input& input);

  const Settings settings_;
  Verifier& verifier_;
  const pq::Workspace& workspace_;
  pq::ShapeCache shapes_;
};

}  // namespace lakepack
