#pragma once

#include <cstdint>
#include <string_view>

#include "lakepack/base/error.h"

namespace lakepack::pq {

enum class ThriftType : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid,
};

/// A pull parser for Thrift's compact protocol. Malformed input throws kBadInput.
///
/// It never allocates and skips what is not asked for. Generated code builds every object of a footer, which
/// for a tiny file costs more than merging its rows.
class ThriftReader {
 public:
  /// A field or list element that the parser stands before. Read or skip each exactly once.
  struct Field {
    int id = 0;
    ThriftType type = ThriftType::kStruct;
  };

  explicit ThriftReader(std::string_view bytes) : next_(bytes.begin()), end_(bytes.end()) {}

  const char* position() const { return next_; }

  /// Calls `visit(Field)` for each field of a struct. A default Field stands for the outermost one.
  template <typename Visit>
  void Struct(Field field, Visit visit) {
    if (field.type != ThriftType::kStruct) Malformed();
    int16_t id = 0;
    for (uint8_t header = Byte(); header != 0; header = Byte()) {
      id = static_cast<int16_t>(header >> 4 != 0 ? id + (header >> 4) : Zigzag());
      visit(Field{id, static_cast<ThriftType>(header & 15)});
    }
  }

  /// Calls `visit(Field)` for each element of a list.
  template <typename Visit>
  void List(Field field, Visit visit) {
    if (field.type != ThriftType::kList && field.type != ThriftType::kSet) Malformed();
    const uint8_t header = Byte();
    const Field element = Element(header & 15);
    for (uint64_t left = header >> 4 == 15 ? Varint() : header >> 4; left > 0; --left) visit(element);
  }

  // Other readers skip a field of the wrong type, so taking its value would give the file two meanings.
  int32_t I32(Field field) { return static_cast<int32_t>(Integer(field, ThriftType::kI32)); }
  int64_t I64(Field field) { return Integer(field, ThriftType::kI64); }

  /// Integers that must lie between 0 and `most`.
  uint32_t Count32(Field field, int32_t most = INT32_MAX) { return Within(I32(field), most); }
  uint64_t Count64(Field field, int64_t most = INT64_MAX) { return Within(I64(field), most); }

  static bool Bool(Field field) {
    if (field.type != ThriftType::kTrue && field.type != ThriftType::kFalse) Malformed();
    return field.type == ThriftType::kTrue;
  }

  std::string_view Binary(Field field) {
    if (field.type != ThriftType::kBinary) Malformed();
    return Take(Varint());
  }

  /// Returns the bytes that it passed over.
  std::string_view Skip(Field field) {
    const char* start = next_;
    SkipValue(field, 0);
    return {start, next_};
  }

 private:
  [[noreturn]] static void Malformed() { ThrowBadInput("its metadata is corrupt"); }

  // A boolean takes a byte in a collection, though none as a field.
  static Field Element(int type) {
    return {0, type == 1 || type == 2 ? ThriftType::kByte : static_cast<ThriftType>(type)};
  }

  static uint64_t Within(int64_t value, int64_t most) {
    if (value < 0 || value > most) Malformed();
    return value;
  }

  int64_t Integer(Field field, ThriftType type) {
    if (field.type != type) Malformed();
    const int64_t value = Zigzag();
    if (type == ThriftType::kI32 && value != static_cast<int32_t>(value)) Malformed();
    return value;
  }

  uint8_t Byte() {
    if (next_ == end_) Malformed();
    return *next_++;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    Malformed();
  }

  int64_t Zigzag() {
    const uint64_t value = Varint();
    return static_cast<int64_t>((value >> 1) ^ -(value & 1));
  }

  std::string_view Take(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - next_)) Malformed();
    next_ += size;
    return {next_ - size, size};
  }

  void SkipValue(Field field, int depth) {
    if (field.type >= ThriftType::kI16 && field.type <= ThriftType::kI64) {
      Varint();
    } else if (field.type == ThriftType::kBinary) {
      Take(Varint());
    } else if (field.type != ThriftType::kTrue && field.type != ThriftType::kFalse) {
      SkipRare(field, depth);
    }
  }

  void SkipRare(Field field, int depth);

  const char* next_;
  const char* end_;
};

}  // namespace lakepack::pq
