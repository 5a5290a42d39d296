#include "lakepack/format/text/io/inflater.h"

#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <zlib-ng.h>

#include "lakepack/base/error.h"
#include "lakepack/base/names.h"
#include "lakepack/base/units.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::txt {

/// One codec's decoder.
class Inflater::Stream {
 public:
  enum class Outcome : uint8_t { kGoesOn, kMemberEnds, kCorrupt };

  virtual ~Stream() = default;

  /// Moves the fronts of both past what it used.
  virtual Outcome Step(std::string_view& in, std::span<char>& out) = 0;
};

namespace {

// libdeflate is faster than any stream, but needs room for all that a file holds.
constexpr size_t kLargestWhole = 4 * kMiB;
constexpr size_t kStoredPiece = 256 * kKiB;
constexpr size_t kSmallestGzip = 18;

constexpr auto kCodecNames = NameEnum<Codec>("", "gzip", "zstd", "bzip2");

class GzipStream final : public Inflater::Stream {
 public:
  GzipStream() {
    if (zng_inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { zng_inflateEnd(&stream_); }

  Outcome Step(std::string_view& in, std::span<char>& out) override {
    stream_.next_in = reinterpret_cast<const uint8_t*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<uint8_t*>(out.data());
    stream_.avail_out = out.size();
    const int status = zng_inflate(&stream_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status != Z_STREAM_END)
      return status == Z_OK || status == Z_BUF_ERROR ? Outcome::kGoesOn : Outcome::kCorrupt;
    zng_inflateReset(&stream_);
    return Outcome::kMemberEnds;
  }

 private:
  zng_stream stream_{};
};

class ArrowStream final : public Inflater::Stream {
 public:
  explicit ArrowStream(arrow::Compression::type type)
      : decoder_(Unwrap(Unwrap(arrow::util::Codec::Create(type))->MakeDecompressor())) {}

  Outcome Step(std::string_view& in, std::span<char>& out) override {
    const auto step = decoder_->Decompress(std::ssize(in), reinterpret_cast<const uint8_t*>(in.data()),
                                           std::ssize(out), reinterpret_cast<uint8_t*>(out.data()));
    if (!step.ok()) return Outcome::kCorrupt;
    in.remove_prefix(step->bytes_read);
    out = out.subspan(step->bytes_written);
    if (!decoder_->IsFinished()) return Outcome::kGoesOn;
    Check(decoder_->Reset());
    return Outcome::kMemberEnds;
  }

 private:
  const std::shared_ptr<arrow::util::Decompressor> decoder_;
};

std::unique_ptr<Inflater::Stream> StreamFor(Codec codec) {
  if (codec == Codec::kGzip) return std::make_unique<GzipStream>();
  return std::make_unique<ArrowStream>(codec == Codec::kZstd ? arrow::Compression::ZSTD
                                                             : arrow::Compression::BZ2);
}

}  // namespace

Codec SniffCodec(const Blob& stored) {
  Buffer scratch;
  const std::string_view start = stored.View(0, std::min<uint64_t>(stored.size(), 10), scratch);
  if (start.starts_with("\x1F\x8B")) return Codec::kGzip;
  // A frame that is skipped comes first in what pzstd writes.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) return Codec::kZstd;
  // The first three bytes are letters, so the mark of a block or of the end must follow.
  const bool bzip2 =
      start.starts_with("BZh") && (start.ends_with("1AY&SY") || start.ends_with("\x17\x72\x45\x38\x50\x90"));
  return bzip2 ? Codec::kBzip2 : Codec::kNone;
}

Inflater::Inflater(Blob stored, const Limits& limits)
    : stored_(std::move(stored)), freely_inflated_(limits.freely_inflated), codec_(SniffCodec(stored_)) {}

Inflater::~Inflater() = default;

void Inflater::Read(size_t size, Buffer& out) {
  if (at_end_) return;
  if (codec_ == Codec::kNone) {
    size = std::min<uint64_t>(size, stored_.size() - taken_);
    if (size > 0) stored_.Read(taken_, {out.Extend(size), size});
    at_end_ = (taken_ += size) == stored_.size();
  } else if (!stream_ && TryWhole(out)) {
    at_end_ = true;
  } else {
    ReadStream(size, out);
  }
}

// A member ends with its size, which is the file's if it is the only one.
bool Inflater::TryWhole(Buffer& out) {
  if (codec_ != Codec::kGzip || stored_.size() < kSmallestGzip || stored_.size() > kLargestWhole)
    return false;
  const std::string_view stored = stored_.View(0, stored_.size(), scratch_);
  const size_t size = Load<uint32_t>(stored.end() - 4);
  if (size > kLargestWhole) return false;
  thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      context(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const size_t start = out.size();
  out.Reserve(start + size + kKiB);  // A parser will want padding.
  size_t read = 0;
  const bool whole =
      context &&
      libdeflate_gzip_decompress_ex(context.get(), stored.data(), stored.size(), out.Extend(size), size,
                                    &read, nullptr) == LIBDEFLATE_SUCCESS &&
      read == stored.size();
  if (!whole) out.Truncate(start);
  return whole;
}

void Inflater::ReadStream(size_t size, Buffer& out) {
  if (!stream_) stream_ = StreamFor(codec_);
  std::span<char> room(out.Extend(size), size);
  while (!room.empty() && !at_end_) {
    if (unread_.empty()) {
      unread_ = stored_.View(taken_, std::min<uint64_t>(kStoredPiece, stored_.size() - taken_), scratch_);
      taken_ += unread_.size();
    }
    const size_t before = unread_.size() + room.size();
    const Stream::Outcome outcome = stream_->Step(unread_, room);
    if (outcome == Stream::Outcome::kCorrupt)
      ThrowBadInput(fmt::format("its {} is corrupt", kCodecNames[codec_]));
    if (outcome == Stream::Outcome::kGoesOn && unread_.size() + room.size() == before)
      ThrowBadInput(fmt::format("it is cut off: it ends inside a {} member", kCodecNames[codec_]));
    at_end_ = outcome == Stream::Outcome::kMemberEnds && unread_.empty() && taken_ == stored_.size();
  }
  out.Truncate(out.size() - room.size());
  given_ += size - room.size();
  if (given_ > freely_inflated_ && given_ / Limits::kInflation > taken_ - unread_.size()) {
    ThrowBadInput(
        fmt::format("it is over the inflation limit: past {}, it has grown more than {} times; "
                    "raise --memory if that is right",
                    FormatSize(freely_inflated_), Limits::kInflation));
  }
}

}  // namespace lakepack::txt
