#include "lakepack/format/parquet/reference_reader.h"

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <xxhash.h>

#include <numeric>

#include "lakepack/base/units.h"
#include "lakepack/format/parquet/arrow_bridge.h"

namespace lakepack::pq {
namespace {

constexpr size_t kBatch = 1024;
constexpr int64_t kSmallestPage = 16;
constexpr int64_t kReadSize = 256 * kKiB;

std::unique_ptr<parquet::ParquetFileReader> Open(const Blob& file) {
  parquet::ReaderProperties properties(ArrowPool());
  properties.enable_buffered_stream();
  properties.set_buffer_size(std::min<int64_t>(kReadSize, static_cast<int64_t>(file.size())));
  properties.set_page_checksum_verification(true);
  return parquet::ParquetFileReader::Open(OpenBlob(file), properties);
}

void AddLevels(std::span<const int16_t> levels, SequenceHash& hash) {
  std::array<uint8_t, kBatch> narrow;
  std::ranges::copy(levels, narrow.begin());
  hash.Add(std::span(narrow).first(levels.size()));
}

template <typename T>
void AddValues(std::span<const T> values, uint32_t width, SequenceHash& hash) {
  if constexpr (std::is_same_v<T, bool>) {
    hash.Add({reinterpret_cast<const uint8_t*>(values.data()), values.size()});
  } else if constexpr (std::is_arithmetic_v<T>) {
    hash.AddWords(values.data(), values.size_bytes() / 4);
  } else if (std::is_same_v<T, parquet::FixedLenByteArray> && (width == 4 || width == 8)) {
    for (const T& value : values) hash.AddWords(BytesOf(value, width).data(), width / 4);
  } else {
    std::array<uint64_t, kBatch> hashes;
    std::string_view last;
    for (size_t i = 0; i < values.size(); ++i) {
      // A long dictionary entry that repeats is hashed once for each batch.
      const std::string_view bytes = BytesOf(values[i], width);
      const bool repeats = bytes.size() > 256 && bytes.data() == last.data() && bytes.size() == last.size();
      hashes[i] = repeats ? hashes[i - 1] : XXH3_64bits(bytes.data(), bytes.size());
      last = bytes;
    }
    hash.AddWords(hashes.data(), values.size() * 2);
  }
}

template <typename Type>
ColumnDigest DigestChunk(parquet::TypedColumnReader<Type>& reader, const parquet::ColumnChunkMetaData& chunk,
                         int64_t expected_rows) {
  const parquet::ColumnDescriptor& column = *reader.descr();
  std::array<int16_t, kBatch> definitions;
  std::array<int16_t, kBatch> repetitions;
  std::array<typename Type::c_type, kBatch> values;
  ColumnDigest digest;
  int64_t rows = 0;
  // HasNext also says no at each page that has no entries, and writers do leave those.
  int64_t entries_left = chunk.num_values();
  for (int64_t tries_left = chunk.total_compressed_size() / kSmallestPage; entries_left > 0;) {
    if (!reader.HasNext()) {
      if (--tries_left < 0) ThrowBadInput("libparquet finds a column with values missing");
      continue;
    }
    int64_t value_count = 0;
    const int64_t entries =
        reader.ReadBatch(kBatch, definitions.data(), repetitions.data(), values.data(), &value_count);
    if (entries == 0) ThrowBadInput("libparquet finds a page with values missing");
    entries_left -= entries;
    if (column.max_repetition_level() > 0) {
      AddLevels(std::span(repetitions).first(entries), digest.repetitions);
      rows += std::ranges::count(std::span(repetitions).first(entries), 0);
    } else {
      rows += entries;
    }
    if (value_count == entries) {
      digest.definitions.AddRun(column.max_definition_level(), entries);
    } else {
      AddLevels(std::span(definitions).first(entries), digest.definitions);
    }
    AddValues<typename Type::c_type>(std::span(values).first(value_count), column.type_length(),
                                     digest.values);
  }
  if (rows != expected_rows || entries_left != 0)
    ThrowBadInput("libparquet finds a column whose rows differ from its row group's");
  return digest;
}

uint64_t CountRows(const parquet::FileMetaData& metadata) {
  int64_t rows = 0;
  for (int i = 0; i < metadata.num_row_groups(); ++i) rows += metadata.RowGroup(i)->num_rows();
  if (metadata.num_rows() != 0 && metadata.num_rows() != rows)
    ThrowBadInput("libparquet finds row counts that disagree");
  return rows;
}

}  // namespace

Digest ReferenceDigest(const Blob& file, uint64_t page_memory, const Workspace& workspace) {
  return ReadWithLibparquet([&] {
    const auto reader = Open(file);
    const parquet::FileMetaData& metadata = *reader->metadata();
    const size_t width = metadata.num_columns();
    std::vector<ColumnDigest> chunks(width * metadata.num_row_groups());
    std::vector<int64_t> sizes(chunks.size());
    for (size_t i = 0; i < chunks.size(); ++i) {
      sizes[i] = metadata.RowGroup(static_cast<int>(i / width))
                     ->ColumnChunk(static_cast<int>(i % width))
                     ->total_uncompressed_size();
    }
    // Largest first, so that no core is left with a long task at the end.
    std::vector<size_t> order(chunks.size());
    std::ranges::iota(order, 0);
    std::ranges::sort(order, std::greater(), [&](size_t i) { return sizes[i]; });

    workspace.cpu.ParallelFor(order.size(), [&](size_t turn) {
      const size_t i = order[turn];
      const MemoryBudget::Reservation memory(workspace.pages, page_memory + kReadSize);
      const auto group = reader->RowGroup(static_cast<int>(i / width));
      const int64_t rows = group->metadata()->num_rows();
      if (rows == 0) return;
      const auto column = group->Column(static_cast<int>(i % width));
      VisitType(static_cast<PhysicalType>(column->type()), [&]<typename Type>(Type) {
        chunks[i] = DigestChunk(static_cast<parquet::TypedColumnReader<Type>&>(*column),
                                *group->metadata()->ColumnChunk(static_cast<int>(i % width)), rows);
      });
    });

    Digest digest{.rows = CountRows(metadata), .columns = std::vector<ColumnDigest>(width)};
    for (size_t i = 0; i < chunks.size(); ++i) digest.columns[i % width].Append(chunks[i]);
    return digest;
  });
}

uint64_t ReferenceRowCount(const Blob& file) {
  return ReadWithLibparquet([&] { return CountRows(*Open(file)->metadata()); });
}

}  // namespace lakepack::pq
