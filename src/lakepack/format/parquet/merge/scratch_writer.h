#pragma once

#include "lakepack/base/bytes/blob.h"
#include "lakepack/format/parquet/schema/physical_schema.h"

namespace lakepack::pq {

/// One column's entries, as they are gathered.
struct ColumnBuffer {
  Buffer repetitions;  ///< A byte for each entry, if the column is repeated.
  Buffer definitions;  ///< A byte for each entry.
  Buffer values;       ///< In PLAIN form, but with a byte for each boolean.

  size_t size() const { return repetitions.size() + definitions.size() + values.size(); }
};

/// Writes Parquet at the least cost: one PLAIN page a chunk, not compressed, with no statistics. It is for
/// rows on their way to a Merger or a RowReader, which then need to know of no other source.
class ScratchWriter {
 public:
  ScratchWriter(const PhysicalSchema& schema, SpillWriter out);

  /// Empties the columns.
  void AddRowGroup(std::span<ColumnBuffer> columns, uint64_t rows);

  Blob Finish(const std::vector<KeyValue>& keys = {}) &&;

 private:
  struct Chunk {
    uint64_t offset;
    uint32_t size;
    uint32_t entries;
  };
  struct RowGroup {
    uint64_t rows;
    std::vector<Chunk> chunks;
  };

  void AddPage(const Column& column, const ColumnBuffer& entries);

  const PhysicalSchema& schema_;
  SpillWriter out_;
  std::vector<RowGroup> row_groups_;
};

}  // namespace lakepack::pq
