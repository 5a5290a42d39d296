#include "lakepack/exec/verify/verifier.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lakepack/base/bytes/checksum.h"
#include "lakepack/base/error.h"
#include "lakepack/base/units.h"
#include "lakepack/format/parquet/merge/merger.h"
#include "lakepack/format/parquet/verify/reference_reader.h"

namespace lakepack {
namespace {

constexpr uint64_t kSampleInterval = 255;  // Odd, so that inputs which are checked twice take turns.
constexpr uint64_t kRowsSampled = 1000;

// Empty if there is no difference.
std::string DescribeDifference(const pq::Digest& expected, const pq::Digest& actual, const pq::Shape& shape) {
  if (actual.rows != expected.rows)
    return fmt::format("{} rows where there should be {}", actual.rows, expected.rows);
  if (actual.columns.size() != expected.columns.size()) return "another number of columns";
  for (size_t i = 0; i < expected.columns.size(); ++i) {
    const pq::ColumnDigest& want = expected.columns[i];
    const pq::ColumnDigest& got = actual.columns[i];
    if (want == got) continue;
    const bool same_levels = want.definitions == got.definitions && want.repetitions == got.repetitions;
    return fmt::format("other {} in column {}", same_levels ? "values" : "nulls or nesting",
                       fmt::join(shape.columns[i].path, "."));
  }
  return {};
}

bool HoldsOriginal(const Blob& archive, const SourceFile& source) {
  return source.archive_offset <= archive.size() &&
         source.file.size <= archive.size() - source.archive_offset &&
         archive.Slice(source.archive_offset, source.file.size).Crc32() == source.crc32;
}

// Returns the rows of its sources that the outputs must have.
// User metadata that describes the sources' bytes is shared where there is only one source.
Attributes InheritedBy(const Candidate& candidate) {
  Attributes attributes = candidate.attributes;
  if (candidate.changes_format) attributes.content_encoding.clear();
  std::erase_if(attributes.headers, [&](const auto& header) {
    const std::string& name = header.first;
    const auto mentions = [&](const char* word) { return name.contains(word); };
    return std::ranges::any_of(std::array{"md5", "sha1", "sha256", "crc32", "checksum", "etag",
                                          "content-length", "s3cmd-attrs"},
                               mentions) ||
           (candidate.changes_format && (name == "content-type" || name == "content-disposition"));
  });
  return attributes;
}

uint64_t CheckSources(const Candidate& candidate) {
  uint64_t rows = 0;
  for (const SourceFile& source : candidate.sources) {
    rows += source.rows;
    if (candidate.archive && !HoldsOriginal(candidate.archive->bytes, source))
      ThrowBadInput("its archive differs from " + source.file.name);
  }
  return rows - candidate.folded.superseded - candidate.folded.deleted;
}

void CheckSchema(const Blob& bytes, const pq::Shape& shape) {
  if (pq::Sniff(bytes) != pq::Magic::kParquet) ThrowBadInput("it is not Parquet");
  if (Buffer scratch; pq::ReadFooter(bytes, {.footer_bytes = UINT32_MAX}, scratch).schema != shape.schema)
    ThrowBadInput("it has another schema");
}

// A receipt tells where a source's rows went only if they follow in key order, and the sources lie beside
// them.
void OrderSources(Change& change) {
  const auto name_of = [](const SourceFile& source) -> const std::string& { return source.file.name; };
  change.reordered |= !std::ranges::is_sorted(change.sources, {}, name_of) ||
                      std::ranges::any_of(change.sources, IsNested, &SourceFile::file);
  std::ranges::sort(change.sources, {}, name_of);
}

}  // namespace

std::vector<Blob> Candidate::files() const {
  if (const auto* text = std::get_if<JoinedText>(&product)) return {text->bytes};
  std::vector<Blob> blobs;
  const auto* merged = std::get_if<MergedParquet>(&product);
  for (const pq::OutputFile& file : merged != nullptr ? merged->files : std::get<MovedParquet>(product).files)
    blobs.push_back(file.bytes);
  return blobs;
}

void Verifier::CheckInput(const pq::InputFile& input, const std::string& uri) {
  Sample(input.variety(), uri, [&] {
    const pq::Digest reference = compares_values()
                                     ? pq::ReferenceDigest(input.bytes(), input.page_memory(), workspace_)
                                     : pq::Digest{.rows = pq::ReferenceRowCount(input.bytes())};
    return DescribeDifference(input.digest(), reference, *input.shape());
  });
}

void Verifier::CheckWidened(const std::shared_ptr<const pq::InputFile>& input, const std::string& spool_dir,
                            const std::string& uri) {
  if (!compares_values()) return;
  Sample(input->variety(), uri, [&] {
    const pq::MergeSettings settings{.target_size = kGiB,
                                     .row_group_size = 8 * kMiB,
                                     .codec = pq::Codec::kSnappy,
                                     .working_memory = 4 * kMiB,
                                     .spool_dir = spool_dir};
    pq::PageSpill spill(kMiB, spool_dir);
    pq::Merger merger(input->shape(), settings, spill, workspace_);
    merger.Add(input);
    const Blob widened = std::move(merger).Finish().bytes;
    const MemoryBudget::Reservation memory(workspace_.pages, 64 * kMiB);
    return pq::CompareWidened(input->bytes(), widened);
  });
}

void Verifier::CheckConverted(const txt::Dialect& dialect, const std::string& uri,
                              const std::function<std::string(uint64_t)>& find_difference) {
  if (!compares_values() || dialect.blank) return;
  const uint64_t variety = StableHash(
      fmt::format("{} {} {}", std::to_underlying(dialect.format), dialect.separator, dialect.Head()));
  Sample(variety, uri,
         [&] { return find_difference(level_ == VerifyLevel::kFull ? UINT64_MAX : kRowsSampled); });
}

void Verifier::CheckMoved(const Input& input, const std::string& uri) {
  const pq::InputFile& file = *input.parquet;
  // What is widened or converted has no bytes that another reader would see the same rows in.
  if (!compares_values() || file.original() != nullptr || file.is_scratch()) return;
  Sample(~file.variety(), uri, [&] {
    const pq::OutputFile stored{file.bytes(), file.page_memory()};
    const bool same = shuffle::ReadBack({&stored, 1}, *file.shape(), {}, workspace_).front() ==
                      shuffle::SumRows(file, workspace_);
    return same ? "" : "other rows";
  });
}

void Verifier::Sample(uint64_t variety, const std::string& uri,
                      const std::function<std::string()>& find_difference) {
  {
    const std::scoped_lock lock(mutex_);
    const bool due =
        compares_values() && (level_ == VerifyLevel::kFull || ++inputs_seen_ % kSampleInterval == 0);
    if (varieties_checked_.contains(variety) && !due) return;
  }
  if (const std::string difference = find_difference(); !difference.empty()) {
    throw Error(
        ErrorKind::kFailed,
        fmt::format("verification failed: lakepack and another reader see {} differently ({}), so it was "
                    "not replaced; please report this, with the file if you can",
                    uri, difference));
  }
  const std::scoped_lock lock(mutex_);
  varieties_checked_.insert(variety);
}

Change Verifier::ApproveMerge(Candidate candidate, const std::string& partition_uri) const {
  return Approve({&candidate, 1}, 0, partition_uri);
}

Change Verifier::ApproveWrite(std::vector<Candidate> candidates, Batch batch,
                              const std::string& partition_uri) const {
  Change change = Approve(candidates, batch.rows, partition_uri);
  change.batch = std::move(batch);
  return change;
}

Change Verifier::Approve(std::span<Candidate> candidates, uint64_t new_rows,
                         const std::string& partition_uri) const {
  Change change;
  try {
    uint64_t rows = new_rows;
    for (Candidate& candidate : candidates) {
      rows += CheckSources(candidate);
      for (NewFile& file : std::visit([&](const auto& product) { return Prove(product, candidate.order); },
                                      candidate.product)) {
        rows -= file.rows;
        file.attributes = InheritedBy(candidate);
        file.named_like = candidate.named_like;
        change.added.push_back(std::move(file));
      }
      change.reordered |=
          std::holds_alternative<MovedParquet>(candidate.product) && !candidate.sources.empty();
      std::ranges::move(std::exchange(candidate.sources, {}), std::back_inserter(change.sources));
      change.archive = std::move(candidate.archive);
      if (change.archive) change.archive->attributes = candidate.attributes;
    }
    if (rows != 0) ThrowBadInput("its list of inputs is not the list that was merged");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    throw Error(
        ErrorKind::kFailed,
        fmt::format("verification failed for an output in {}: {}. It was discarded and its inputs "
                    "were left as they are; check the spool's disk, and report this if it happens again",
                    partition_uri, error.what()));
  }
  OrderSources(change);
  return change;
}

Change Verifier::ApproveCopies(std::vector<SourceFile> sources, std::vector<NewFile> copies) {
  Change change;
  change.sources = std::move(sources);
  change.added = std::move(copies);
  OrderSources(change);
  return change;
}

Change Verifier::ApproveRestore(const std::string& swap_id, std::vector<SourceFile> outputs,
                                const Attributes& attributes, const std::vector<SourceFile>& originals,
                                const Blob& archive, bool reordered) {
  Change change;
  change.undoes = swap_id;
  change.sources = std::move(outputs);
  change.reordered = reordered;
  OrderSources(change);  // An undo of a later run may have renamed some.
  for (const SourceFile& original : originals) {
    if (!HoldsOriginal(archive, original)) {
      throw Error(ErrorKind::kFailed,
                  fmt::format("the archive of swap {} is damaged at {}, so {} was left in place", swap_id,
                              original.file.name, change.sources.front().file.name));
    }
    change.added.push_back({.bytes = archive.Slice(original.archive_offset, original.file.size),
                            .attributes = attributes,
                            .rows = original.rows,
                            .original_name = original.file.name});
  }
  return change;
}

std::vector<NewFile> Verifier::Prove(const MergedParquet& product, const Order& order) const {
  std::vector<NewFile> files;
  pq::Digest actual;
  for (const auto& [bytes, page_memory] : product.files) {
    CheckSchema(bytes, *product.shape);
    const pq::Digest digest = compares_values() ? pq::ReferenceDigest(bytes, page_memory, workspace_)
                                                : pq::Digest{.rows = pq::ReferenceRowCount(bytes)};
    files.push_back(
        {.bytes = bytes, .rows = digest.rows, .digest = digest.Fingerprint(), .codec = product.codec});
    actual.Append(digest);
  }
  if (const std::string difference = DescribeDifference(product.expected, actual, *product.shape);
      !difference.empty())
    ThrowBadInput("it has " + difference);
  if (compares_values() && !order.empty())
    shuffle::ReadBack(product.files, *product.shape, {.sums = false, .order = order}, workspace_);
  return files;
}

// A fold drops rows on purpose, so a count would prove nothing, and its values are compared at every level.
std::vector<NewFile> Verifier::Prove(const MovedParquet& product, const Order& order) const {
  const bool sums = compares_values() || product.witness;
  std::vector<shuffle::RowSum> found;
  for (const pq::OutputFile& file : product.files) {
    CheckSchema(file.bytes, *product.shape);
    if (!sums) found.push_back({pq::ReferenceRowCount(file.bytes)});
  }
  if (sums) {
    found =
        shuffle::ReadBack(product.files, *product.shape,
                          {.order = order, .key = product.key, .witness = product.witness.get()}, workspace_);
  }
  std::vector<NewFile> files;
  shuffle::RowSum actual;
  for (const auto& [file, sum] : std::views::zip(product.files, found)) {
    actual += sum;
    files.push_back({.bytes = file.bytes,
                     .rows = sum.rows,
                     .digest = sums ? fmt::format("{:016x}", sum.hashes) : "",
                     .codec = product.codec});
  }
  if (actual.rows != product.expected.rows)
    ThrowBadInput(fmt::format("it has {} rows where there should be {}", actual.rows, product.expected.rows));
  if (sums && actual != product.expected) ThrowBadInput("it has other rows");
  return files;
}

// Counting records costs as much as comparing them, so that is done at every level.
std::vector<NewFile> Verifier::Prove(const JoinedText& product, const Order& /*order*/) {
  const txt::Digest actual = txt::DigestJoined(product.bytes, product.dialect);
  if (actual.rows != product.expected.rows)
    ThrowBadInput(fmt::format("it has {} rows where there should be {}", actual.rows, product.expected.rows));
  if (actual != product.expected) ThrowBadInput("it has other records");
  return {{.bytes = product.bytes,
           .rows = actual.rows,
           .digest = fmt::format("{:016x}", actual.records.value())}};
}

}  // namespace lakepack
