#include "lakepack/commands/common/text_options.h"

#include <fmt/format.h>
#include <unistd.h>

#include "lakepack/format/text/values/ddl.h"
#include "lakepack/runtime/named_file.h"

namespace lakepack {
namespace {

Schema ReadSchema(Run& run, const std::string& given) {
  const bool spelled_out = given.find_first_of(" \t\n") != std::string::npos && !given.starts_with("s3") &&
                           ::access(given.c_str(), F_OK) != 0;
  std::string ddl = given;
  if (!spelled_out) {
    Require(given.contains("://") || given == "-" || ::access(given.c_str(), F_OK) == 0,
            fmt::format("--schema {} is no file, nor a list of columns", given));
    const Blob file = ReadNamedFile(run, given);
    Require(file.size() <= 4 * kMiB, fmt::format("--schema: {} is too large to be a list of columns", given));
    ddl = file.ToString();
  }
  return Naming("--schema " + (spelled_out ? "is no file, nor a list of columns" : given),
                [&] { return txt::ParseColumns(ddl); });
}

}  // namespace

TextReading PrepareTextReading(Run& run, const TextOptions& options, const Declaration& declared) {
  TextReading reading{options.read, run.memory().text_limits()};
  if (!reading.options.header) reading.options.header = declared.header;
  if (!reading.options.separator) reading.options.separator = declared.separator;
  if (!declared.columns.empty() && !declared.binds_files) reading.options.schema = declared.columns;
  reading.options.rules = declared.csv_rules;
  reading.options.rules.by_position &= options.schema.empty() && reading.options.schema;
  if (!options.schema.empty()) reading.options.schema = ReadSchema(run, options.schema);
  return reading;
}

}  // namespace lakepack
