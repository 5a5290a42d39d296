#pragma once

#include "lakepack/exec/formats/file_format.h"

namespace lakepack {

class ParquetFormat final : public FileFormat {
 public:
  /// Both must outlive it.
  ParquetFormat(const DecodeSettings& settings, Verifier& verifier)
      : settings_(settings), verifier_(verifier) {}

  bool Recognises(const Input& input) const override;
  void Decode(const DecodeContext& context, uint64_t keep_bytes, Input& input) override;

  /// Calls `visit` with the footer alone, unless that shows a reason to skip the file. Throws kBadInput.
  using FooterVisitor =
      std::function<void(const pq::Footer&, const std::shared_ptr<const pq::PhysicalSchema>&)>;
  void VisitFooter(Input& input, const FooterVisitor& visit);

  /// Makes these pages the input's rows, in any wider schema that the context has for them. Other formats
  /// convert by way of this.
  static void Adopt(const DecodeContext& context, std::shared_ptr<const pq::InputFile> pages,
                    const pq::Workspace& workspace, Input& input);

 private:
  std::shared_ptr<const pq::PhysicalSchema> SchemaIfPlain(const pq::Footer& footer, Input& input);

  const DecodeSettings& settings_;
  Verifier& verifier_;
  pq::PhysicalSchemaCache schemas_;
};

}  // namespace lakepack
