#pragma once

#include <functional>

#include "lakepack/base/names.h"
#include "lakepack/format/arrow/rows.h"

namespace lakepack::columnar {

enum class PrintFormat : uint8_t { kTable, kCsv, kJsonLines, kArrow };
inline constexpr auto kPrintFormatNames = NameEnum<PrintFormat>("table", "csv", "jsonl", "arrow");

/// Turns batches into the bytes of one format. In the text formats, nested values are JSON and bytes are
/// base64.
class Printer {
 public:
  using Sink = std::function<void(std::string_view)>;

  static std::unique_ptr<Printer> Make(PrintFormat format, const Schema& schema, Sink sink);

  virtual ~Printer() = default;
  virtual void Print(const Batch& batch) = 0;

  /// An Arrow stream that is not finished lacks its end marker.
  virtual void Finish() {}
};

}  // namespace lakepack::columnar
