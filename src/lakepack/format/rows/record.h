#pragma once

#include "lakepack/base/bytes/buffer.h"

namespace lakepack::rows {

/// A row as it is sorted: a header, its key, the key of a second sort, and the packed row. It owns nothing.
class Record {
 public:
  struct Header {
    uint64_t ordinal = 0;  ///< It orders rows whose keys are equal.
    uint64_t hash = 0;
    uint32_t key_size = 0;
    uint32_t second_key_size = 0;
    uint32_t row_size = 0;
    // For deduplication.
    uint32_t identity_size : 29 = 0;  ///< The part of the key that the versions of one row share.
    bool is_tombstone : 1 = false;
    bool is_exempt : 1 = false;  ///< It is kept, whatever other rows there are.
    bool is_new : 1 = false;     ///< It is being written, and so wins a tie.

    size_t record_size() const { return sizeof(Header) + key_size + second_key_size + row_size; }
  };

  explicit Record(const char* bytes) : header_(Load<Header>(bytes)), bytes_(bytes) {}

  const Header& header() const { return header_; }
  std::string_view bytes() const { return {bytes_, header_.record_size()}; }
  std::string_view key() const { return {bytes_ + sizeof(Header), header_.key_size}; }
  std::string_view identity() const { return key().substr(0, header_.identity_size); }
  std::string_view second_key() const { return {key().end(), header_.second_key_size}; }
  std::string_view row() const { return {second_key().end(), header_.row_size}; }

 private:
  Header header_;
  const char* bytes_;
};

/// A record's place in the order, with enough of its key at hand to settle most comparisons.
class Rank {
 public:
  Rank() = default;
  explicit Rank(const char* record) : record_(record) {
    std::array<char, 16> head{};
    Record(record).key().copy(head.data(), head.size());
    high_ = std::byteswap(Load<uint64_t>(head.data()));
    low_ = std::byteswap(Load<uint64_t>(head.data() + 8));
  }

  const char* record() const { return record_; }

  bool operator<(const Rank& other) const {
    if (high_ != other.high_) return high_ < other.high_;
    if (low_ != other.low_) return low_ < other.low_;
    const Record a(record_);
    const Record b(other.record_);
    const int order = a.key().compare(b.key());
    return order != 0 ? order < 0 : a.header().ordinal < b.header().ordinal;
  }

 private:
  uint64_t high_ = 0;
  uint64_t low_ = 0;
  const char* record_ = nullptr;
};

}  // namespace lakepack::rows
