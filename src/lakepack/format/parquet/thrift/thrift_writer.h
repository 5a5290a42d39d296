#pragma once

#include <cstdint>
#include <ranges>
#include <string_view>

#include "lakepack/base/bytes/buffer.h"
#include "lakepack/format/parquet/thrift/thrift_reader.h"

namespace lakepack::pq {

/// Writes one struct in Thrift's compact protocol. Fields come in rising order of id, and End comes last.
class ThriftWriter {
 public:
  explicit ThriftWriter(Buffer& out) : out_(out) {}

  void I32(int id, auto value) { Header(id, ThriftType::kI32).PutInt(static_cast<int32_t>(value)); }
  void I64(int id, auto value) { Header(id, ThriftType::kI64).PutInt(static_cast<int64_t>(value)); }
  void Bool(int id, bool value) { Header(id, value ? ThriftType::kTrue : ThriftType::kFalse); }
  void Binary(int id, std::string_view value) { Header(id, ThriftType::kBinary).PutBinary(value); }

  /// A value that is encoded already.
  void Raw(int id, ThriftType type, std::string_view encoded) { Header(id, type).out_.Append(encoded); }

  /// `fill(ThriftWriter&)` writes the inner struct's fields.
  void Struct(int id, auto fill) { Header(id, ThriftType::kStruct).PutStruct(fill); }

  /// `put(item)` writes one element, with one of the Put functions.
  void List(int id, ThriftType type, const auto& items, auto put) {
    Header(id, ThriftType::kList);
    const auto size = static_cast<size_t>(std::ranges::size(items));
    out_.AppendRaw(static_cast<uint8_t>((std::min<size_t>(size, 15) << 4) | static_cast<uint8_t>(type)));
    if (size >= 15) out_.AppendVarint(size);
    for (const auto& item : items) put(item);
  }

  /// `fill(ThriftWriter&, item)` writes the fields of one element.
  void StructList(int id, const auto& items, auto fill) {
    List(id, ThriftType::kStruct, items,
         [&](const auto& item) { PutStruct([&](ThriftWriter& inner) { fill(inner, item); }); });
  }

  void PutInt(int64_t value) { out_.AppendVarint((static_cast<uint64_t>(value) << 1) ^ (value >> 63)); }
  void PutBool(bool value) { out_.AppendRaw(value ? ThriftType::kTrue : ThriftType::kFalse); }
  void PutBinary(std::string_view value) {
    out_.AppendVarint(value.size());
    out_.Append(value);
  }

  void End() { out_.AppendRaw(ThriftType::kStop); }

 private:
  void PutStruct(auto fill) {
    ThriftWriter inner(out_);
    fill(inner);
    inner.End();
  }

  // No struct that is written here skips more than the 15 ids that a short header can.
  ThriftWriter& Header(int id, ThriftType type) {
    out_.AppendRaw(static_cast<uint8_t>(((id - last_id_) << 4) | static_cast<int>(type)));
    last_id_ = id;
    return *this;
  }

  Buffer& out_;
  int last_id_ = 0;
};

}  // namespace lakepack::pq
