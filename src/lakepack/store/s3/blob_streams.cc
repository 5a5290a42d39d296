#include "lakepack/store/s3/blob_streams.h"

#include "lakepack/base/units.h"

namespace lakepack {
namespace {

constexpr uint64_t kWindowSize = 256 * kKiB;
constexpr size_t kLongestErrorBody = 4 * kKiB;

}  // namespace

std::streambuf::int_type BlobStream::underflow() {
  if (next_ >= blob_.size()) return std::char_traits<char>::eof();
  const std::string_view window = blob_.View(next_, std::min(kWindowSize, blob_.size() - next_), scratch_);
  next_ += window.size();
  char* begin = const_cast<char*>(window.data());  // A get area is never written to.
  setg(begin, begin, begin + window.size());
  return std::char_traits<char>::to_int_type(*begin);
}

std::streampos BlobStream::seekoff(std::streamoff offset, seekdir from, openmode which) {
  if (from == cur) offset += static_cast<std::streamoff>(next_) - (egptr() - gptr());
  if (from == end) offset += static_cast<std::streamoff>(blob_.size());
  return seekpos(offset, which);
}

std::streampos BlobStream::seekpos(std::streampos position, openmode /*which*/) {
  if (position < 0 || static_cast<uint64_t>(position) > blob_.size()) return -1;
  next_ = position;
  setg(nullptr, nullptr, nullptr);
  return position;
}

void BodySink::ThrowIfFailed() const {
  if (failure_) std::rethrow_exception(failure_);
}

std::streamsize BodySink::xsputn(const char* bytes, std::streamsize count) {
  const std::string_view piece(bytes, count);
  try {
    start_ += piece.substr(0, kLongestErrorBody - start_.size());
    writer_.Append(piece);
    return count;
  } catch (...) {
    failure_ = std::current_exception();
    return 0;
  }
}

BodySink::int_type BodySink::overflow(int_type byte) {
  if (byte == traits_type::eof()) return 0;
  const char character = traits_type::to_char_type(byte);
  return xsputn(&character, 1) == 1 ? byte : traits_type::eof();
}

BodySink::int_type BodySink::underflow() {
  if (eback() != nullptr || start_.empty()) return traits_type::eof();
  setg(start_.data(), start_.data(), start_.data() + start_.size());
  return traits_type::to_int_type(start_.front());
}

BodySink::pos_type BodySink::seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode which) {
  if (offset != 0 || from != std::ios::cur) return -1;
  return which == std::ios::out ? static_cast<off_type>(writer_.size()) : gptr() - eback();
}

}  // namespace lakepack
