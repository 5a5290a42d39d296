#pragma once

#include <map>
#include <set>

#include "lakepack/format/text/io/chunk.h"
#include "lakepack/format/text/io/dialect.h"
#include "lakepack/format/text/values/read_options.h"

namespace lakepack::txt {

/// Fills in the separator, titles and header from a file's first records. Unless it is `named_as_csv`,
/// returns false if they do not all have the same two or more fields. Throws kBadInput.
bool SniffCsv(const Chunk& start, bool named_as_csv, const ReadOptions& options, Dialect& dialect);

/// Weighs what several CSV files suggest of their first rows. Dropping a row that was data, and repeating one
/// that was a header, both change a table, so neither is done on a guess.
class HeaderWitness {
 public:
  void Add(const Dialect& dialect, const std::string& name);

  /// The name of a file whose first row might be either, or nothing. A row that might is a header if another
  /// file plainly has it as one. One that seems to be data is in doubt if two files begin with it.
  std::optional<std::string> Doubt() const;

 private:
  std::map<uint64_t, std::optional<std::string>> headers_;  // By hash. With a file's name, until confirmed.
  std::set<uint64_t> first_rows_without_;
  std::optional<std::string> repeats_first_row_;
};

/// Says that the file with this name is in doubt, and what to do.
std::string UnclearHeader(const std::string& name);

}  // namespace lakepack::txt
