#include "lakepack/format/parquet/thrift/thrift_reader.h"

namespace lakepack::pq {

void ThriftReader::SkipRare(Field field, int depth) {
  constexpr int kDeepest = 32;  // parquet.thrift needs about 8.
  if (depth > kDeepest) Malformed();
  const auto skip = [&](Field inner) { SkipValue(inner, depth + 1); };
  switch (field.type) {
    case ThriftType::kStruct:
      Struct(field, skip);
      break;
    case ThriftType::kList:
    case ThriftType::kSet:
      List(field, skip);
      break;
    case ThriftType::kMap: {
      uint64_t left = Varint();
      for (const uint8_t types = left > 0 ? Byte() : 0; left > 0; --left) {
        skip(Element(types >> 4));
        skip(Element(types & 15));
      }
      break;
    }
    case ThriftType::kByte:
      Take(1);
      break;
    case ThriftType::kDouble:
      Take(8);
      break;
    case ThriftType::kUuid:
      Take(16);
      break;
    default:
      Malformed();
  }
}

}  // namespace lakepack::pq
