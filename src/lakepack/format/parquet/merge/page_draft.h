#pragma once

#include "lakepack/format/parquet/encoding/bounds.h"
#include "lakepack/format/parquet/encoding/dictionary.h"
#include "lakepack/format/parquet/encoding/page.h"

namespace lakepack::pq {

/// Consecutive entries of a Page.
struct PageSlice {
  uint32_t first_entry = 0;
  uint32_t entries = 0;
  uint32_t first_value = 0;
  uint32_t values = 0;
  uint32_t rows = 0;
};

/// The version 1 data page that an output column is filling. It holds indices or values, never both.
class PageDraft {
 public:
  PageDraft(const Column& column, Codec codec) : column_(column), codec_(codec), bounds_(column) {}

  void AddLevels(const Page& page, const PageSlice& slice);

  /// Room for `count` more indices, for the caller to fill.
  uint32_t* AddIndices(size_t count) {
    return reinterpret_cast<uint32_t*>(indices_.Extend(count * sizeof(uint32_t)));
  }

  /// A `snappy_stream` of exactly these values is joined to the page as it is. Only for PLAIN Snappy pages.
  void AddValues(const Values& values, std::string_view snappy_stream = {});

  uint32_t entries() const { return entries_; }
  uint32_t value_count() const { return value_count_; }
  uint32_t rows() const { return rows_; }

  /// The size before compression, or a little more.
  uint64_t RawSize(const Dictionary& dictionary) const;

  /// The same, but with what is compressed already counted as such.
  uint64_t SizeBound(const Dictionary& dictionary) const {
    return RawSize(dictionary) - joined_raw_size_ + joined_.size();
  }

  /// What the entries take now, and what is held for them.
  uint64_t memory_used() const;
  uint64_t memory() const;

  /// The page as it would be now. Its body is in `body`.
  StoredPage Encode(Encoding encoding, const Dictionary& dictionary, Buffer& body) const;

  /// Empties the draft, and returns the bounds of what it held.
  Bounds Reset(const Dictionary& dictionary);

 private:
  void EncodeValues(Encoding encoding, const Dictionary& dictionary, Buffer& out) const;
  std::span<const uint32_t> indices() const {
    return {reinterpret_cast<const uint32_t*>(indices_.data()), indices_.size() / sizeof(uint32_t)};
  }

  const Column& column_;
  const Codec codec_;
  uint32_t entries_ = 0;
  uint32_t value_count_ = 0;
  uint32_t rows_ = 0;
  Buffer repetitions_;
  Buffer definitions_;
  Buffer indices_;
  Buffer joined_;  // Snappy elements of the first values. Those in plain_ follow.
  uint64_t joined_raw_size_ = 0;
  Buffer plain_;
  Bounds bounds_;
};

}  // namespace lakepack::pq
