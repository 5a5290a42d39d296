#include "lakepack/format/arrow/rows.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include "lakepack/base/text.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::columnar {
namespace {

class CallingReader final : public arrow::RecordBatchReader {
 public:
  CallingReader(Schema schema, std::move_only_function<Batch()> next)
      : schema_(std::move(schema)), next_(std::move(next)) {}

  Schema schema() const override { return schema_; }

  arrow::Status ReadNext(Batch* batch) override {
    try {
      if (failure_.ok()) *batch = next_();
    } catch (const std::exception& error) {
      failure_ = arrow::Status::IOError(Printable(error.what()));
    }
    return failure_;
  }

 private:
  const Schema schema_;
  std::move_only_function<Batch()> next_;
  arrow::Status failure_;
};

}  // namespace

uint64_t CountOf(const Batch& batch) { return batch->num_rows(); }

uint64_t BytesOf(const Batch& batch) { return arrow::util::TotalBufferSize(*batch); }

Batch Head(const Batch& batch, uint64_t count) {
  return count < CountOf(batch) ? batch->Slice(0, static_cast<int64_t>(count)) : batch;
}

Batch Concatenate(std::span<const Batch> batches) {
  if (batches.size() == 1) return batches.front();
  return Unwrap(arrow::ConcatenateRecordBatches({batches.begin(), batches.end()}, ArrowPool()));
}

std::string Fingerprint(const Schema& schema) {
  return schema->fingerprint().empty() ? schema->ToString() : schema->fingerprint();
}

void Export(const Schema& schema, ArrowSchema* out) { Check(arrow::ExportSchema(*schema, out)); }

void Export(const Schema& schema, std::move_only_function<Batch()> next, ArrowArrayStream* out) {
  Check(arrow::ExportRecordBatchReader(std::make_shared<CallingReader>(schema, std::move(next)), out));
}

}  // namespace lakepack::columnar
