#pragma once

// Private to this folder: it includes Arrow.

#include "lakepack/format/arrow_io.h"
#include "lakepack/format/parquet/scan/row_reader.h"

namespace lakepack::pq {

/// A file of which only these parts can be read. They are in order, and the last ends where the file does.
std::shared_ptr<arrow::io::RandomAccessFile> OpenExtents(std::vector<Extent> extents);

}  // namespace lakepack::pq
