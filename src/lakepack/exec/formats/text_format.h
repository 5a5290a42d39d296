#pragma once

#include "lakepack/exec/formats/file_format.h"
#include "lakepack/format/text/converter.h"

namespace lakepack {

/// JSON and CSV, which are joined as they are, or converted to Parquet. It is tried last, and says why it
/// does not take what is neither.
class TextFormat final : public FileFormat {
 public:
  /// Both must outlive it.
  TextFormat(const DecodeSettings& settings, Verifier& verifier);

  bool Recognises(const Input& /*input*/) const override { return true; }
  void Decode(const DecodeContext& context, uint64_t keep_bytes, Input& input) override;

  /// That of converted text, or null.
  std::shared_ptr<const pq::PhysicalSchema> converted_schema() const {
    return converter_ ? converter_->physical_schema() : nullptr;
  }

 private:
  txt::Converter::Result Convert(txt::Reader& reader, SpillWriter out, const Input& input) const;

  const DecodeSettings& settings_;
  Verifier& verifier_;
  std::unique_ptr<const txt::Converter> converter_;  // Null if there is no column to convert.
};

}  // namespace lakepack
