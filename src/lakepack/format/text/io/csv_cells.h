#pragma once

#include <memory>
#include <vector>

#include "lakepack/base/bytes/buffer.h"
#include "lakepack/format/text/io/splitters.h"

namespace arrow::csv {
class BlockParser;
}

namespace lakepack::txt {

struct Cell {
  std::string_view text;
  bool quoted = false;
};

/// Nothing, with no quotes around it, is null. So is \N in Hive's own files.
inline bool IsNull(const Cell& cell, char separator) {
  return separator == kHiveSeparator ? cell.text == "\\N" : !cell.quoted && cell.text.empty();
}

/// Some CSV records with the same number of fields, as Arrow's parser divides and unquotes them.
class Cells {
 public:
  Cells(char separator, uint32_t columns) : separator_(separator), columns_(columns) {}

  void Add(const CsvRecord& record);

  /// Follows the last Add. Throws kBadInput.
  void Parse();

  char separator() const { return separator_; }
  size_t rows() const { return starts_.size(); }
  size_t columns() const { return columns_; }
  size_t bytes() const { return records_.size(); }
  const Cell& at(size_t row, size_t column) const { return cells_[(column * rows()) + row]; }

  /// Where a row's record lay.
  const char* start_of(size_t row) const { return starts_[row]; }

 private:
  char separator_;
  uint32_t columns_;
  Buffer records_;
  std::vector<const char*> starts_;
  std::shared_ptr<arrow::csv::BlockParser> parser_;
  std::vector<Cell> cells_;
};

}  // namespace lakepack::txt
