#pragma once

#include <functional>

#include "lakepack/base/bytes/blob.h"
#include "lakepack/format/arrow/rows.h"

namespace lakepack::columnar {

/// Gives the next batch, and then null. Throws kBadInput.
using BatchSource = std::move_only_function<Batch()>;

/// Takes over a stream of the Arrow C interface.
BatchSource Import(ArrowArrayStream* stream);

/// Reads Arrow's IPC stream or file format from its start. `read` fills all that it is given unless the bytes
/// end, and returns how much that was.
BatchSource ReadIpc(std::function<size_t(std::span<char>)> read, uint64_t largest_message);

/// True if these first bytes are those of either format.
bool StartsLikeIpc(std::string_view start);

Batch Slice(const Batch& batch, uint64_t first, uint64_t count);

/// About what the rows take in memory, if it is a slice too.
uint64_t BytesOfRows(const Batch& batch);

/// The rows as Parquet that is quick to write and to read, with dictionaries and views written out. With a
/// `schema`, columns are matched by name and cast. Throws kBadInput rather than drop or change a value.
Blob ToScratchParquet(const Batch& batch, const Schema& schema);

}  // namespace lakepack::columnar
