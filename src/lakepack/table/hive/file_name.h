#pragma once

#include <optional>

#include "lakepack/table/census.h"

namespace lakepack {

/// What a file's name says of its format and its writer, with `written` as 0 if it holds no time. Nothing for
/// a name that no table's file has, such as a picture's.
std::optional<FileFacts> ReadFileName(std::string_view name);

/// The format alone.
std::optional<FileFormat> FormatOfName(std::string_view name);

/// True for a table's file that is not named as Parquet: one that a conversion must look into. If it has no
/// bytes, it must be named as JSON or CSV.
bool MayBeText(const DataFile& file);

/// Drops a last extension for gzip, zstd or bzip2.
std::string_view WithoutCodec(std::string_view name);

/// True if it ends in the extension of some other compression.
bool HasUnreadCodec(std::string_view name);

/// With .parquet in place of its extensions for text and compression.
std::string AsParquetName(std::string_view name);

}  // namespace lakepack
