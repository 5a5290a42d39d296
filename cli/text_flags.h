#pragma once

#include "cli/flags.h"
#include "lakepack/commands/common/text_options.h"
#include "lakepack/format/text/io/encoding.h"

namespace lakepack::cli {

/// Begins the group of flags for JSON and CSV, with those that every command which reads them has.
inline void DeclareTextFlags(Flags& flags, TextOptions& options) {
  flags.Group("JSON and CSV");
  flags.Option("--header", "yes|no", "Whether CSV files begin with a header (default: told from their rows)",
               Into(options.read.header, txt::ParseHeaderChoice));
  flags.Option("--separator", "CHAR", "Between the fields of CSV, or 'tab' (default: told from their rows)",
               Into(options.read.separator, txt::ParseSeparator));
  flags.Option("--schema", "FILE",
               "Columns in Hive's syntax, as in 'id bigint, tags array<string>' (default: inferred)",
               [&options](const std::string& text) {
                 Require(!text.empty(), "it is empty");
                 options.schema = text;
               });
  flags.Option("--encoding", "NAME", "Of text that is not UTF-8, as iconv names it: windows-1252, utf-16",
               Into(options.read.encoding, txt::ParseEncoding));
  flags.Option("--timestamp-format", "PATTERN", "Of times that are not ISO 8601, as in '%d/%m/%Y %H:%M'",
               Into(options.read.instants, txt::ParseTimestampFormat));
}

}  // namespace lakepack::cli
