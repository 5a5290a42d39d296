#include "lakepack/exec/formats/output_builder.h"

#include "lakepack/base/bytes/checksum.h"
#include "lakepack/format/text/csv/csv_dialect.h"
#include "lakepack/format/text/io/deflater.h"
#include "lakepack/model/hive/file_name.h"

namespace lakepack {
namespace {

class ParquetBuilder final : public OutputBuilder {
 public:
  ParquetBuilder(const Input& first, const OutputSettings& settings, pq::PageSpill& spill,
                 const pq::Workspace& workspace)
      : settings_(settings.merge),
        spill_(spill),
        workspace_(workspace),
        product_{.shape = first.parquet->shape()} {
    settings_.sorting_columns = shuffle::KeyEncoder(*product_.shape, settings.order).SortingColumns();
    BeginFile();
  }

  bool Takes(const Input& input) const override {
    return input.parquet && product_.shape->MergesWith(*input.parquet->shape());
  }

  // Text can be far larger than the target, so a file may end inside it.
  void Add(const Input& input) override {
    ++inputs_;
    product_.expected.Append(input.parquet->digest());
    if (!input.converted) return merger_->Add(input.parquet);
    converts_ = true;
    settings_.codec = settings_.codec.value_or(pq::kCodecForScratch);
    for (size_t group = 0; group < input.parquet->row_groups().size(); ++group) {
      if (merger_->HasReached(settings_.target_size)) {
        EndFile();
        BeginFile();
      }
      merger_->Add(input.parquet, group);
    }
  }

  bool HasReached(uint64_t size) override { return merger_->HasReached(size); }
  void EvenOut(uint64_t input_bytes_to_come) override { merger_->EvenOut(input_bytes_to_come); }
  uint64_t waiting_memory() const override { return merger_->waiting_memory(); }
  uint64_t working_memory() const override { return merger_->working_memory(); }
  void Drain() override { merger_->Drain(); }
  void Shed() override { merger_->CloseRowGroup(); }

  std::optional<SkipReason> Objection() const override {
    return inputs_ == 1 && !converts_ ? std::optional(SkipReason::kAlone) : std::nullopt;
  }

  void Finish(Candidate& candidate) && override {
    EndFile();
    candidate.changes_format = converts_;
    if (converts_) candidate.named_like = AsParquetName(candidate.sources.back().file.name);
    candidate.product = std::move(product_);
  }

 private:
  void BeginFile() { merger_ = std::make_unique<pq::Merger>(product_.shape, settings_, spill_, workspace_); }

  void EndFile() {
    if (const std::optional<pq::Codec> codec = merger_->codec()) product_.codec = pq::kCodecNames[*codec];
    product_.files.push_back(std::move(*merger_).Finish());
  }

  pq::MergeSettings settings_;
  pq::PageSpill& spill_;
  const pq::Workspace& workspace_;
  MergedParquet product_;
  std::unique_ptr<pq::Merger> merger_;
  uint64_t inputs_ = 0;
  bool converts_ = false;
};

// A codec that only Parquet has leaves text with its own.
txt::Codec TextCodecFor(std::optional<pq::Codec> asked, txt::Codec own) {
  if (asked == pq::Codec::kNone) return txt::Codec::kNone;
  if (asked == pq::Codec::kGzip) return txt::Codec::kGzip;
  return asked == pq::Codec::kZstd ? txt::Codec::kZstd : own;
}

class TextBuilder final : public OutputBuilder {
 public:
  TextBuilder(const txt::Body& first, const OutputSettings& settings, ThreadPool& cpu)
      : kind_(first.kind),
        told_of_headers_(settings.told_of_headers),
        product_{.dialect = first.dialect},
        changes_codec_(TextCodecFor(settings.merge.codec, first.dialect.codec) != first.dialect.codec),
        names_codec_(changes_codec_),
        out_(TextCodecFor(settings.merge.codec, first.dialect.codec), settings.merge.spool_dir, cpu) {
    product_.dialect.codec = out_.codec();
    out_.Append(txt::PreambleOf(first.dialect));
  }

  bool Takes(const Input& input) const override { return input.text && input.text->kind == kind_; }

  void Add(const Input& input) override {
    ++inputs_;
    names_codec_ |= WithoutCodec(input.file.name) != input.file.name;
    witness_.Add(input.text->dialect, input.file.name);
    product_.expected.Append(input.text->digest);
    input.text->bytes.ForEachPiece([&](std::string_view piece) { out_.Append(piece); });
  }

  bool HasReached(uint64_t size) override { return out_.HasReached(size); }
  void EvenOut(uint64_t /*input_bytes_to_come*/) override {}
  uint64_t waiting_memory() const override { return out_.waiting_memory(); }
  uint64_t working_memory() const override { return 0; }
  void Drain() override { out_.Drain(); }
  void Shed() override {}

  std::optional<SkipReason> Objection() const override {
    if (!told_of_headers_ && witness_.Doubt()) return SkipReason::kUnclearHeader;
    return inputs_ == 1 ? std::optional(SkipReason::kAlone) : std::nullopt;
  }

  // Engines choose a decompressor by the name, so it must be as true as the inputs' were.
  void Finish(Candidate& candidate) && override {
    const std::string& name = candidate.sources.back().file.name;
    const bool spells_it_out =
        name.ends_with(out_.codec() == txt::Codec::kGzip ? ".gzip" : ".zstd") && !changes_codec_;
    if (names_codec_ && !spells_it_out) {
      candidate.named_like = WithoutCodec(name);
      candidate.named_like += txt::kCodecExtensions[out_.codec()];
    }
    candidate.changes_format = changes_codec_;
    product_.bytes = std::move(out_).Finish();
    candidate.product = std::move(product_);
  }

 private:
  const std::string kind_;
  const bool told_of_headers_;
  JoinedText product_;
  const bool changes_codec_;
  bool names_codec_;
  txt::Deflater out_;
  txt::HeaderWitness witness_;
  uint64_t inputs_ = 0;
};

}  // namespace

std::unique_ptr<OutputBuilder> OutputBuilder::For(const Input& first, const OutputSettings& settings,
                                                  pq::PageSpill& spill, const pq::Workspace& workspace) {
  if (first.text) return std::make_unique<TextBuilder>(*first.text, settings, workspace.cpu);
  return std::make_unique<ParquetBuilder>(first, settings, spill, workspace);
}

uint64_t KindOf(const Input& input) {
  return input.text ? StableHash(input.text->kind) : input.parquet->shape()->fingerprint;
}

std::optional<SkipReason> ReasonWhenAlone(const Input& input) {
  if (input.converted) return std::nullopt;
  return input.text && input.text->dialect.header == txt::Header::kUnclear ? SkipReason::kUnclearHeader
                                                                           : SkipReason::kAlone;
}

}  // namespace lakepack
