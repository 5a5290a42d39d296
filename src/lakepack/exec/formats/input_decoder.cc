#include "lakepack/exec/formats/input_decoder.h"

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/format/text/inference.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/model/hive/plain_evidence.h"

namespace lakepack {
namespace {

std::string UriOf(const InputDecoder::Place& place, const Input& input) {
  return Locate(place.folder, input.file);
}

const pq::Adaptation* AdaptationFor(const InputDecoder::Place& place, const pq::InputFile& file) {
  return place.unifier != nullptr ? place.unifier->Find(*file.shape()) : nullptr;
}

}  // namespace

void InputDecoder::Decode(const Place& place, uint64_t keep_bytes, Input& input) {
  input.Try([&] {
    Buffer scratch;
    if (const std::optional<pq::Footer> footer = ReadFooter(input, scratch)) {
      DecodeParquet(place, *footer, keep_bytes, input);
    } else if (!input.skip) {
      DecodeText(place, keep_bytes, input);
    }
  });
}

void InputDecoder::DecodeToMove(const Place& place, uint64_t keep_bytes, Input& input,
                                const std::function<void(const Shuffler::Source&)>& move) {
  Decode(place, keep_bytes, input);
  if (input.text) input.skip = SkipReason::kNotParquet;
  if (input.skip) return;
  input.Try([&] {
    const std::string uri = UriOf(place, input);
    verifier_.CheckMoved(input, uri);
    move({*input.parquet, uri, input.number, input.attributes});
  });
}

void InputDecoder::VisitFooter(Input& input, const FooterVisitor& visit) {
  input.Try([&] {
    Buffer scratch;
    const std::optional<pq::Footer> footer = ReadFooter(input, scratch);
    if (const auto shape = footer ? ShapeIfPlain(*footer, input) : nullptr) visit(*footer, shape);
  });
}

// Nothing for a file that is skipped, or is not Parquet.
std::optional<pq::Footer> InputDecoder::ReadFooter(Input& input, Buffer& scratch) const {
  input.SkipIfProtected(settings_.deletes, settings_.now);
  if (input.skip) return std::nullopt;
  const pq::Magic magic = pq::Sniff(input.bytes);
  if (magic == pq::Magic::kDamaged) ThrowBadInput("it is cut off or damaged: only one end is Parquet's");
  if (magic == pq::Magic::kOther) {
    if (IsNamedLikeParquet(input.file.name))
      ThrowBadInput("it is named as Parquet, but holds something else");
    return std::nullopt;
  }
  if (magic == pq::Magic::kParquet) {
    if (pq::Footer footer = pq::ReadFooter(input.bytes, workspace_.limits, scratch); !footer.encrypted)
      return footer;
  }
  input.skip = SkipReason::kEncrypted;
  return std::nullopt;
}

// Null for a file that is skipped.
std::shared_ptr<const pq::Shape> InputDecoder::ShapeIfPlain(const pq::Footer& footer, Input& input) {
  std::shared_ptr<const pq::Shape> shape = shapes_.Of(footer);
  for (const std::string& key : settings_.materialized_keys) {
    if (std::ranges::contains(shape->columns, Lowercase(key),
                              [](const pq::Column& column) { return Lowercase(column.path.front()); }))
      continue;
    input.skip = SkipReason::kLacksKeys;
    return nullptr;
  }
  if (!settings_.deletes || settings_.assume_plain) return shape;
  std::vector<std::string_view> columns;
  for (const pq::Column& column : shape->columns) columns.emplace_back(column.path.front());
  input.cause = FormatShownByFooter([&](std::string_view key) { return shape->keys.Has(key); }, columns);
  if (input.cause.empty()) return shape;
  input.skip = SkipReason::kNotPlain;
  return nullptr;
}

void InputDecoder::DecodeParquet(const Place& place, const pq::Footer& footer, uint64_t keep_bytes,
                                 Input& input) {
  std::shared_ptr<const pq::Shape> shape = ShapeIfPlain(footer, input);
  if (!shape) return;
  const pq::InputFile::Options options{verifier_.compares_values(), keep_bytes};
  auto parquet =
      std::make_shared<const pq::InputFile>(input.bytes, footer, std::move(shape), options, workspace_);
  verifier_.CheckInput(*parquet, UriOf(place, input));
  if (const pq::Adaptation* adaptation = AdaptationFor(place, *parquet)) {
    parquet = std::make_shared<const pq::InputFile>(parquet, *adaptation, workspace_);
    verifier_.CheckWidened(parquet, place.spool_dir, UriOf(place, input));
  }
  input.parquet = std::move(parquet);
}

void InputDecoder::DecodeText(const Place& place, uint64_t keep_bytes, Input& input) {
  Blob scratch;
  {
    const MemoryBudget::Reservation memory(workspace_.pages, settings_.text.MemoryFor(input.bytes.size()));
    const auto opened = settings_.converts ? settings_.text.Open(input.file.name, input.bytes)
                                           : settings_.text.OpenToJoin(input.file.name, input.bytes);
    if (!opened) {
      input.skip = opened.error();
      return;
    }
    txt::Reader& reader = **opened;
    SpillWriter out(place.spool_dir, keep_bytes);
    if (!settings_.converts) {
      input.text = std::make_shared<const txt::Body>(reader, settings_.split_records, std::move(out));
      input.remarks = input.text->remarks;
      return;
    }
    if (settings_.converter == nullptr) {
      if (txt::Survey(reader, {}).rows > 0) ThrowBadInput("no column could be inferred; pass --schema");
      input.skip = SkipReason::kEmpty;
      return;
    }
    auto [parquet, remarks] = Convert(reader, std::move(out), input);
    verifier_.CheckConverted(reader.dialect(), UriOf(place, input), [&](uint64_t rows) {
      return settings_.converter->FindDifference(*settings_.text.Open(input.file.name, input.bytes).value(),
                                                 parquet, rows);
    });
    scratch = std::move(parquet);
    input.remarks = remarks;
  }
  AcceptConverted(place, scratch, keep_bytes, input);
}

// A file that inference could not read has added nothing to the schema, so it may be refused for a field that
// is missing there, before its real fault is reached.
txt::Converter::Result InputDecoder::Convert(txt::Reader& reader, SpillWriter out, const Input& input) const {
  try {
    return settings_.converter->Convert(reader, std::move(out));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput || settings_.text.options.schema) throw;
    const txt::Survey sound(*settings_.text.Open(input.file.name, input.bytes).value(),
                            settings_.text.options);
    throw;
  }
}

void InputDecoder::AcceptConverted(const Place& place, const Blob& scratch, uint64_t keep_bytes,
                                   Input& input) {
  Buffer footer_bytes;
  const pq::InputFile::Options options{.digest_values = verifier_.compares_values(),
                                       .keep_bytes = keep_bytes - std::min(keep_bytes, scratch.size()),
                                       .is_scratch = true};
  input.parquet = std::make_shared<const pq::InputFile>(
      scratch, pq::ReadFooter(scratch, {.footer_bytes = UINT32_MAX}, footer_bytes),
      settings_.converter->shape(), options, workspace_);
  if (const pq::Adaptation* adaptation = AdaptationFor(place, *input.parquet))
    input.parquet = std::make_shared<const pq::InputFile>(input.parquet, *adaptation, workspace_);
  input.converted = true;
}

}  // namespace lakepack
