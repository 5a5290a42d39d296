#pragma once

#include "lakepack/format/text/io/reader.h"
#include "lakepack/format/text/values/read_options.h"

namespace lakepack::txt {

/// What a file's name says that it holds. It counts only where the content leaves room for doubt.
enum class NameHint : uint8_t { kNone, kJson, kCsv };

enum class Content : uint8_t { kText, kOrc, kAvro, kUnknown };

/// Tells from the start of a file what it holds. If that is JSON or CSV, the reader is begun with its
/// dialect. Throws kBadInput.
Content Sniff(Reader& reader, NameHint hint, const ReadOptions& options);

}  // namespace lakepack::txt
