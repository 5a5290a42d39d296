#include "lakepack/format/parquet/encoding/value_codecs.h"

#include <arrow/buffer.h>
#include <fmt/format.h>
#include <parquet/encoding.h>
#include <parquet/schema.h>

#include "lakepack/base/units.h"
#include "lakepack/format/parquet/arrow_bridge.h"

namespace lakepack::pq {
namespace {

constexpr size_t kBatch = 1024;

parquet::ColumnDescriptor Describe(const Column& column) {
  const int length = column.type == PhysicalType::kFixedByteArray ? static_cast<int>(column.width) : -1;
  return {parquet::schema::PrimitiveNode::Make("value", parquet::Repetition::REQUIRED,
                                               static_cast<parquet::Type::type>(column.type),
                                               parquet::ConvertedType::NONE, length),
          0, 0};
}

template <typename T>
T FromBytes(std::string_view bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  if constexpr (std::is_same_v<T, parquet::ByteArray>) {
    return {static_cast<uint32_t>(bytes.size()), data};
  } else if constexpr (std::is_same_v<T, parquet::FixedLenByteArray>) {
    return parquet::FixedLenByteArray(data);
  } else {
    return Load<T>(bytes.data());
  }
}

template <typename Type>
void DecodeToPlain(const Column& column, Encoding encoding, std::string_view encoded, size_t count,
                   uint64_t most_bytes, Buffer& plain) {
  const parquet::ColumnDescriptor descriptor = Describe(column);
  arrow::CappedMemoryPool pool(ArrowPool(), static_cast<int64_t>(most_bytes));
  const auto decoder =
      parquet::MakeTypedDecoder<Type>(static_cast<parquet::Encoding::type>(encoding), &descriptor, &pool);
  decoder->SetData(static_cast<int>(count), reinterpret_cast<const uint8_t*>(encoded.data()),
                   static_cast<int>(encoded.size()));
  // Values that share prefixes can each be as long as the whole page.
  const size_t step = std::clamp<size_t>(most_bytes / 2 / (encoded.size() + 1), 1, kBatch);
  std::array<typename Type::c_type, kBatch> batch;
  for (size_t done = 0; done < count; done += step) {
    const auto wanted = static_cast<int>(std::min(step, count - done));
    if (decoder->Decode(batch.data(), wanted) != wanted)
      ThrowBadInput("a page holds fewer values than its header says");
    for (const auto& value : std::span(batch).first(wanted)) {
      const std::string_view bytes = BytesOf(value, column.width);
      if (plain.size() + bytes.size() > most_bytes) {
        ThrowBadInput(
            fmt::format("a page expands past the page limit of {}; raise --memory", FormatSize(most_bytes)));
      }
      if (column.width == 0) plain.AppendRaw(static_cast<uint32_t>(bytes.size()));
      plain.Append(bytes);
    }
  }
}

}  // namespace

Values DecodeValues(const Column& column, Encoding encoding, std::string_view encoded, uint32_t count,
                    uint64_t most_bytes, Arena& arena) {
  Buffer plain;
  ReadWithLibparquet([&] {
    VisitType(column.type, [&]<typename Type>(Type) {
      DecodeToPlain<Type>(column, encoding, encoded, count, most_bytes, plain);
    });
  });
  const std::span<char> kept = arena.Allocate<char>(plain.size());
  std::ranges::copy(plain.view(), kept.begin());
  return ParsePlain(std::string_view(kept), count, column.width, arena);
}

void EncodeValues(const Column& column, Encoding encoding, const Values& values, Buffer& out) {
  const parquet::ColumnDescriptor descriptor = Describe(column);
  VisitType(column.type, [&]<typename Type>(Type) {
    const auto encoder = parquet::MakeTypedEncoder<Type>(static_cast<parquet::Encoding::type>(encoding),
                                                         false, &descriptor, ArrowPool());
    std::array<typename Type::c_type, kBatch> batch;
    for (size_t done = 0; done < values.count; done += kBatch) {
      const size_t size = std::min(kBatch, values.count - done);
      for (size_t i = 0; i < size; ++i) batch[i] = FromBytes<typename Type::c_type>(values[done + i]);
      encoder->Put(batch.data(), static_cast<int>(size));
    }
    out.Append(std::string_view(*encoder->FlushValues()));
  });
}

}  // namespace lakepack::pq
