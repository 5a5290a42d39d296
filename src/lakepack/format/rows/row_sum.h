#pragma once

#include "lakepack/format/parquet/read/row_block.h"

namespace lakepack::rows {

/// Stands for some rows in any order: their count, and the sum of their hashes.
struct RowSum {
  uint64_t rows = 0;
  uint64_t hashes = 0;

  void Add(uint64_t hash) { *this += {1, hash}; }
  RowSum& operator+=(const RowSum& other) {
    rows += other.rows;
    hashes += other.hashes;
    return *this;
  }
  RowSum operator-(const RowSum& other) const { return {rows - other.rows, hashes - other.hashes}; }
  bool operator==(const RowSum&) const = default;
};

/// Gives each row a hash of all its levels and values. A writer's write-ahead log stores sums of them, so
/// they are the same in every release.
void HashRows(const pq::PhysicalSchema& schema, const pq::RowBlock& block, std::vector<uint64_t>& hashes);

RowSum SumRows(const pq::InputFile& file, const pq::Workspace& workspace);

/// A sum of its rows' hashes to which nulls add nothing, so that the same rows give the same sum in a schema
/// that has more columns, or has them in another order. Receipts store it, so it must not change.
uint64_t SumValues(const pq::InputFile& file, const pq::Workspace& workspace);

}  // namespace lakepack::rows
