#pragma once

#include <optional>

#include "lakepack/format/text/io/chunk.h"
#include "lakepack/format/text/io/dialect.h"

// Where records begin and end, found without parsing their values. A record that a chunk ends inside is left
// for the next, unless the chunk is whole, and then it is refused.

namespace lakepack::txt {

class JsonSplitter {
 public:
  /// It begins at the chunk's start, or `from` a place between two records.
  JsonSplitter(const Chunk& chunk, Format format, const char* from = nullptr)
      : chunk_(chunk), format_(format), next_(from != nullptr ? from : chunk.text.data()) {}

  /// The next object. Throws kBadInput for anything else.
  std::optional<std::string_view> Next();

  /// True if that object followed another on its line.
  bool shared_line() const { return shared_line_; }

  /// Just past the last object.
  const char* position() const { return next_; }

 private:
  const char* FindEnd(const char* start) const;

  const Chunk chunk_;
  const Format format_;
  const char* next_;
  bool shared_line_ = false;
};

struct CsvRecord {
  std::string_view text;
  std::string_view end;  ///< Empty for a last line that has none.
  uint32_t fields = 1;
  bool blank = true;         ///< It has only separators and white space.
  bool stray_quote = false;  ///< Text follows a closing quote, which readers take in different ways.
};

/// A quote counts only at the start of a field. A line ends with LF, CRLF or CR.
class CsvSplitter {
 public:
  CsvSplitter(const Chunk& chunk, char separator)
      : chunk_(chunk), separator_(separator), next_(chunk.text.data()) {}

  /// Throws kBadInput.
  std::optional<CsvRecord> Next();

  const char* position() const { return next_; }

  /// True if it stopped because the chunk ends inside quotes.
  bool met_open_quote() const { return met_open_quote_; }

 private:
  const char* SkipQuoted(const char* quote) const;

  const Chunk chunk_;
  const char separator_;
  const char* next_;
  bool met_open_quote_ = false;
};

}  // namespace lakepack::txt
