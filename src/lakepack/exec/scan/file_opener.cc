#include "lakepack/exec/scan/file_opener.h"

#include "lakepack/format/parquet/footer.h"
#include "lakepack/format/parquet/footer_summary.h"

namespace lakepack {
namespace {

// One odd file must not make every later tail huge.
constexpr uint64_t kLargestGuess = 4 * kMiB;

uint64_t FooterLengthOf(const Blob& tail, const pq::Limits& limits) {
  Buffer scratch;
  const uint64_t count = std::min(tail.size(), pq::kTailSize);
  return pq::TailLength(tail.View(tail.size() - count, count, scratch), limits);
}

}  // namespace

std::shared_ptr<const pq::RowReader> FileOpener::Open(const ScanFile& file, bool only_footer) {
  return Reading(UriOf(file), [&] -> std::shared_ptr<const pq::RowReader> {
    // A link is listed with its own size, and not that of what it points to.
    const bool linked = file.file.kind == ObjectKind::kSpecial;
    const bool whole = linked || (file.file.size <= threshold_ && !only_footer);
    const std::optional<Blob> bytes = whole ? Get(file, std::nullopt, linked) : GetTail(file);
    if (!bytes) return nullptr;
    const uint64_t length = FooterLengthOf(*bytes, limits_);
    if (length > bytes->size()) ThrowBadInput("its footer is longer than the file");
    return std::make_shared<pq::RowReader>(*bytes, length, whole ? bytes->size() : file.file.size);
  });
}

bool FileOpener::Fetch(const ScanFile& file, pq::Extent& extent, bool to_spool) {
  std::optional<Blob> bytes =
      Reading(UriOf(file), [&] { return Get(file, ByteRange{extent.offset, extent.size}, to_spool); });
  if (bytes) extent.bytes = std::move(*bytes);
  return bytes.has_value();
}

std::optional<Blob> FileOpener::Get(const ScanFile& file, const std::optional<ByteRange>& range,
                                    bool to_spool) {
  const bool linked = file.file.kind == ObjectKind::kSpecial;
  const uint64_t size = range ? range->size : file.file.size;
  GetResult result = store_.Get({.key = file.key(),
                                 .if_match = linked ? "" : file.file.etag,
                                 .expected_size = size,
                                 .spool_dir = to_spool ? spool_dir_ : "",
                                 .range = range});
  if (result.status == GetStatus::kArchived)
    ThrowBadInput("it is archived; restore it, or leave its partition out with --where");
  if (result.status != GetStatus::kOk || (!linked && result.body.size() != size)) return std::nullopt;
  bytes_fetched_ += result.body.size();
  return std::move(result.body);
}

// The first tail is read alone, so that all the others can learn from it.
std::optional<Blob> FileOpener::GetTail(const ScanFile& file) {
  std::unique_lock first(first_tail_mutex_);
  if (std::exchange(has_read_tail_, true)) first.unlock();
  const uint64_t size = file.file.size;
  const uint64_t guess = std::min<uint64_t>(tail_guess_, size);
  std::optional<Blob> tail = Get(file, ByteRange{size - guess, guess}, false);
  if (!tail) return std::nullopt;
  const uint64_t length = std::min(FooterLengthOf(*tail, limits_), size);
  // Threads may race here, and then the next large footer teaches it again.
  tail_guess_ = std::max<uint64_t>(tail_guess_, std::min(length + (length / 4), kLargestGuess));
  if (first) first.unlock();
  if (length <= guess) return tail;
  const std::optional<Blob> rest = Get(file, ByteRange{size - length, length - guess}, false);
  if (!rest) return std::nullopt;
  BlobWriter joined({}, length);
  for (const Blob& part : {*rest, *tail})
    part.ForEachPiece([&](std::string_view piece) { joined.Append(piece); });
  return std::move(joined).Finish();
}

}  // namespace lakepack
