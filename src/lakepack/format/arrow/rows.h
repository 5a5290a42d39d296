#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

// Rows in Arrow's columnar form. Other layers hold them by these handles, and so need none of Arrow's
// headers.

struct ArrowArrayStream;
struct ArrowSchema;

namespace arrow {
class RecordBatch;
class Schema;
}  // namespace arrow

namespace lakepack::columnar {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Schema = std::shared_ptr<arrow::Schema>;

uint64_t CountOf(const Batch& batch);
uint64_t BytesOf(const Batch& batch);
Batch Head(const Batch& batch, uint64_t count);

/// One or more batches of one schema.
Batch Concatenate(std::span<const Batch> batches);

/// Equal for schemas with the same names and types.
std::string Fingerprint(const Schema& schema);

// Through the Arrow C data interface.
void Export(const Schema& schema, ArrowSchema* out);

/// `next` gives null at the end. Once it has thrown, the stream keeps failing with that message.
void Export(const Schema& schema, std::move_only_function<Batch()> next, ArrowArrayStream* out);

}  // namespace lakepack::columnar
