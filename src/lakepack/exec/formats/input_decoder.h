#pragma once

#include "lakepack/exec/input.h"
#include "lakepack/exec/rewrite/shuffler.h"
#include "lakepack/exec/text_input.h"
#include "lakepack/exec/verify/verifier.h"
#include "lakepack/format/parquet/schema/unifier.h"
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
    bool deletes = false;  ///< The inputs will be deleted, so a lock or a table format's footer keeps one
                           ///< from being taken.
    bool assume_plain = false;
    Time now;
    std::vector<std::string> materialized_keys;  ///< A file that lacks one of these columns is skipped.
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

  /// The same for rows that are to change files. If `move` throws kBadInput, the file is bad.
  void DecodeToMove(const Place& place, uint64_t keep_bytes, Input& input,
                    const std::function<void(const Shuffler::Source&)>& move);

  /// That of converted text, or null.
  std::shared_ptr<const pq::Shape> converted_shape() const {
    return settings_.converter != nullptr ? settings_.converter->shape() : nullptr;
  }

  /// Calls `visit` if it is Parquet that may be merged. If that throws kBadInput, the file is bad.
  using FooterVisitor = std::function<void(const pq::Footer&, const std::shared_ptr<const pq::Shape>&)>;
  void VisitFooter(Input& input, const FooterVisitor& visit);

 private:
  std::optional<pq::Footer> ReadFooter(Input& input, Buffer& scratch) const;
  std::shared_ptr<const pq::Shape> ShapeIfPlain(const pq::Footer& footer, Input& input);
  void DecodeParquet(const Place& place, const pq::Footer& footer, uint64_t keep_bytes, Input& input);
  void DecodeText(const Place& place, uint64_t keep_bytes, Input& input);
  txt::Converter::Result Convert(txt::Reader& reader, SpillWriter out, const Input& input) const;
  void AcceptConverted(const Place& place, const Blob& scratch, uint64_t keep_bytes, Input& input);

  const Settings settings_;
  Verifier& verifier_;
  const pq::Workspace& workspace_;
  pq::ShapeCache shapes_;
};

}  // namespace lakepack
