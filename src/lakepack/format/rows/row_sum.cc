#include "lakepack/format/rows/row_sum.h"

#include <fmt/ranges.h>
#include <xxhash.h>

#include <ranges>

namespace lakepack::rows {
namespace {

// With either argument fixed, no two values of the other give one result.
uint64_t Mix(uint64_t hash, uint64_t next) {
  const uint64_t product = (std::rotl(hash, 23) ^ next) * 0x9E37'79B9'7F4A'7C15;
  return product ^ (product >> 32);
}

void HashColumn(const pq::RowBlock::Slice& slice, uint8_t value_level, uint64_t* hashes, auto number_of) {
  const std::string_view* value = slice.values.data();
  const bool repeats = !slice.repetitions.empty();
  for (size_t entry = 0, rows = 0; entry < slice.definitions.size(); ++entry) {
    const uint64_t repetition = repeats ? slice.repetitions[entry] : 0;
    const uint8_t definition = slice.definitions[entry];
    rows += repetition == 0 ? 1 : 0;
    uint64_t& hash = hashes[rows - 1];
    hash = Mix(hash, 0x1'0000 | (repetition << 8) | definition);
    if (definition == value_level) hash = Mix(hash, number_of(*value++));
  }
}

}  // namespace

void HashRows(const pq::PhysicalSchema& schema, const pq::RowBlock& block, std::vector<uint64_t>& hashes) {
  hashes.assign(block.rows, 0);
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    const auto hash_with = [&](auto number_of) {
      HashColumn(block.columns[i], schema.columns[i].max_definition, hashes.data(), number_of);
    };
    switch (schema.columns[i].width) {
      case 4:
        hash_with([](std::string_view value) { return Load<uint32_t>(value.data()); });
        break;
      case 8:
        hash_with([](std::string_view value) { return Load<uint64_t>(value.data()); });
        break;
      default:
        hash_with([](std::string_view value) { return XXH3_64bits(value.data(), value.size()); });
    }
  }
  for (uint64_t& hash : hashes) hash = Mix(hash, 0);
}

uint64_t SumValues(const pq::InputFile& file, const pq::Workspace& workspace) {
  const pq::PhysicalSchema& schema = *file.schema();
  uint64_t sum = 0;
  std::vector<uint64_t> rows;
  std::vector<uint64_t> cells;
  pq::ForEachBlock(file, workspace, [&](const pq::RowBlock& block) {
    rows.assign(block.rows, 0);
    for (const auto& [column, slice] : std::views::zip(schema.columns, block.columns)) {
      const std::string path = fmt::to_string(fmt::join(column.path, "."));
      const uint64_t name = XXH3_64bits(path.data(), path.size());
      cells.assign(block.rows, 0);
      const std::string_view* value = slice.values.data();
      for (size_t entry = 0, row = 0, position = 0; entry < slice.definitions.size(); ++entry) {
        const uint64_t repetition = slice.repetitions.empty() ? 0 : slice.repetitions[entry];
        row += repetition == 0 ? 1 : 0;
        position = repetition == 0 ? 0 : position + 1;
        if (slice.definitions[entry] != column.max_definition) continue;
        const uint64_t place = Mix(name, (position << 8) | repetition);
        cells[row - 1] = Mix(cells[row - 1], XXH3_64bits_withSeed(value->data(), value->size(), place));
        ++value;
      }
      std::ranges::transform(rows, cells, rows.begin(), std::plus());
    }
    for (const uint64_t row : rows) sum += Mix(row, 1);
  });
  return sum;
}

RowSum SumRows(const pq::InputFile& file, const pq::Workspace& workspace) {
  RowSum sum;
  std::vector<uint64_t> hashes;
  pq::ForEachBlock(file, workspace, [&](const pq::RowBlock& block) {
    HashRows(*file.schema(), block, hashes);
    for (const uint64_t hash : hashes) sum.Add(hash);
  });
  return sum;
}

}  // namespace lakepack::rows
