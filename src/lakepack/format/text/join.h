#pragma once

#include "lakepack/base/bytes/blob.h"
#include "lakepack/format/sequence_hash.h"
#include "lakepack/format/text/io/reader.h"

// Files are joined without parsing their values, so each record keeps its bytes.

namespace lakepack::txt {

/// The bytes of some records, in order.
struct Digest {
  uint64_t rows = 0;  ///< As a scan counts them, which leaves out blank ones.
  SequenceHash records;

  void Append(const Digest& next) {
    rows += next.rows;
    records.Append(next.records);
  }

  bool operator==(const Digest&) const = default;
};

/// A file of JSON lines or CSV that has been read to its end, so that joining it cannot fail on its account.
struct Body {
  /// Reads all that `reader` has. With `split_records`, each JSON record gets a line. Throws kBadInput.
  Body(Reader& reader, bool split_records, SpillWriter out);

  Dialect dialect;
  std::string kind;  ///< Equal for files that can be joined.
  Blob bytes;        ///< The records, with an end to the last line.
  Digest digest;
  ParseCounters counters;
};

/// Files are joined only if this is equal, and both or neither are UTF-8.
std::string KindOf(const Dialect& dialect);

/// What a file in this dialect begins with.
std::string PreambleOf(const Dialect& dialect);

/// Of all that `reader` has. Throws kBadInput.
Digest DigestRecords(Reader& reader);

/// Reads a joined file again. Throws kBadInput if it is not in the dialect.
Digest DigestJoined(const Blob& file, const Dialect& dialect);

}  // namespace lakepack::txt
